<?xml version="1.0"?>
<ruleset name="agent-loops">
    <file>.</file>
    <arg name="extensions" value="php"/>
    <rule ref="PSR12"/>
    <rule ref="Generic.PHP.RequireStrictTypes"/>
    <rule ref="PSR1.Classes.ClassDeclaration.MultipleClasses">
        <exclude-pattern>tests/</exclude-pattern>
    </rule>
    <rule ref="Generic.Files.LineLength">
        <properties><property name="lineLimit" value="130"/></properties>
    </rule>
</ruleset>
