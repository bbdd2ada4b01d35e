<?xml version="1.0"?>
<phpunit bootstrap="tests/app/autoload.php" failOnRisky="true" failOnWarning="true" cacheDirectory=".phpunit.cache">
    <testsuites>
        <testsuite name="package">
            <directory>tests/Feature</directory>
        </testsuite>
        <testsuite name="laravel-ai">
            <file>tests/Sdk/LaravelAiTest.php</file>
        </testsuite>
        <testsuite name="laragent">
            <file>tests/Sdk/LarAgentTest.php</file>
        </testsuite>
    </testsuites>
</phpunit>
