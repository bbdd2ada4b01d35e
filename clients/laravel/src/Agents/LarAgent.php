<?php

declare(strict_types=1);

namespace AgentLoops\Agents;

use AgentLoops\Exceptions\UnsupportedAgentException;
use AgentLoops\Tool;
use LarAgent\Agent;
use LarAgent\Context\SessionIdentity;
use LarAgent\Core\Contracts\Tool as ToolContract;
use LarAgent\Message;
use LarAgent\Messages\ToolCallMessage;
use LarAgent\Messages\ToolResultMessage;
use LarAgent\PhantomTool;
use ReflectionClass;
use ReflectionMethod;
use ReflectionProperty;

/** @internal An agent of LarAgent (maestroerror/laragent). */
final class LarAgent extends PlainAgent
{
    /** Hooks into LarAgent's own loop, which does not run. */
    private const HOOKS = [
        'beforeReinjectingInstructions', 'beforeSend', 'afterSend', 'beforeSaveHistory', 'beforeResponse',
        'afterResponse', 'beforeToolExecution', 'afterToolExecution', 'beforeStructuredOutput',
        'onConversationStart', 'onConversationEnd', 'onEngineError',
    ];

    /** Settings that the service has no place for, each with the value that changes nothing. */
    private const SETTINGS = [
        'n' => 1, 'topP' => 1, 'frequencyPenalty' => 0, 'presencePenalty' => 0, 'parallelToolCalls' => true,
        'toolChoice' => 'auto', 'reinjectInstructionsPer' => 0, 'images' => [], 'audioFiles' => [], 'audio' => [],
        'readyMessage' => null,
    ];

    public function unsupported(): array
    {
        $hooks = array_filter(
            self::HOOKS,
            fn (string $hook): bool => (new ReflectionMethod($this->agent, $hook))->class !== Agent::class,
        );
        $settings = array_filter(
            self::SETTINGS,
            fn (mixed $neutral, string $name): bool => ($this->property($name) ?? $neutral) != $neutral,
            ARRAY_FILTER_USE_BOTH,
        );
        $provider = $this->property('providerList')[0]['config'];
        $features = array_filter([
            'apiKey' => $this->agent->getApiKey() !== ($provider['api_key'] ?? null),
            'apiUrl' => $this->agent->getApiUrl() !== ($provider['api_url'] ?? null),
            'enableTruncation' => $this->agent->shouldTruncate(),
            'trackUsage' => $this->agent->shouldTrackUsage(),
        ]);

        return [...parent::unsupported(), ...$hooks, ...array_keys($settings + $features + $this->agent->getConfigs())];
    }

    public function task(string $task): string
    {
        return $this->agent->prompt($task);
    }

    public function messages(): array
    {
        $history = new History();
        foreach ($this->agent->chatHistory()->getMessages() as $message) {
            $parts = $message->toArray()['content'] ?? null;
            if ($message instanceof ToolCallMessage) {
                foreach ($message->getToolCalls() as $call) {
                    $history->call($call->getId(), $call->getToolName(), $call->getArguments());
                }
            } elseif ($message instanceof ToolResultMessage) {
                $history->result($message->getToolCallId(), $message->getContentAsString());
            } elseif (is_array($parts) && array_diff(array_column($parts, 'type'), ['text']) !== []) {
                $history->refuseAttachments($this->name());
            } elseif ($message->getContentAsString() !== $this->agent->instructions()) {
                $history->say($message->getRole(), $message->getContentAsString());
            }
        }

        return $history->messages();
    }

    public function remember(string $task, string $output): void
    {
        $this->agent->addMessage(Message::user($task))->addMessage(Message::assistant($output))->saveContext();
    }

    public function isNeededLater(): bool
    {
        return true;
    }

    /** The agent holds API clients, so it travels as its identity and the state that the app gave it. */
    public function __serialize(): array
    {
        $identity = $this->agent->context()->getIdentity();
        $state = [];
        for ($class = new ReflectionClass($this->agent); $class->name !== Agent::class; $class = $parent) {
            $parent = $class->getParentClass();
            foreach ($class->getProperties() as $property) {
                $isOwn = !$property->isStatic() && !$parent->hasProperty($property->name);
                if ($isOwn && $property->isInitialized($this->agent)) {
                    $state[] = [$class->name, $property->name, $property->getValue($this->agent)];
                }
            }
        }

        return [
            'class' => $this->agent::class,
            'identity' => [$identity->getChatName(), $identity->getUserId(), $identity->getGroup()],
            'state' => [...$state, [Agent::class, 'tools', $this->property('tools')]],
        ];
    }

    protected function rebuild(array $data): object
    {
        $agent = $data['class']::fromIdentity(new SessionIdentity($data['class'], ...$data['identity']));
        foreach ($data['state'] as [$class, $name, $value]) {
            $property = new ReflectionProperty($class, $name);
            if (!$property->isReadOnly() || !$property->isInitialized($agent)) {
                $property->setValue($agent, $value);
            }
        }

        return $agent;
    }

    protected function models(): array
    {
        $models = [];
        foreach ($this->property('providerList') as $index => ['name' => $name, 'config' => $config]) {
            // A server of the app's own may be labelled "openai", and its prompts must not go to OpenAI.
            $provider = filled($config['api_url'] ?? null) ? $name : $config['label'] ?? $name;
            $model = ($index === 0 ? null : $config['model'] ?? null) ?? $this->agent->model();
            if ($model === null) {
                return $name === 'default' && $provider === 'openai'
                    ? []
                    : throw new UnsupportedAgentException("{$this->name()} names no model for the provider $name.");
            }
            $models[] = self::qualify($provider, $model);
        }

        return array_values(array_unique($models));
    }

    protected function generation(): array
    {
        $schema = $this->agent->structuredOutput();

        return [
            'temperature' => $this->property('temperature'),
            'maxTokens' => $this->property('maxCompletionTokens'),
            'outputSchema' => isset($schema['name'], $schema['schema']) ? $schema['schema'] : $schema,
        ];
    }

    protected function listTools(): iterable
    {
        return $this->agent->getTools();
    }

    protected function adapt(mixed $tool): ?Tool
    {
        if (!$tool instanceof ToolContract || $tool instanceof PhantomTool) {
            return null;
        }
        $callback = method_exists($tool, 'getCallback') ? $tool->getCallback() : null;

        return (new Tool(
            $tool->getName(),
            $tool->getDescription(),
            fn (array $arguments): mixed => $tool->execute($arguments),
            ['type' => 'object', 'properties' => (object) $tool->getProperties(), 'required' => $tool->getRequired()],
        ))->withAttributes($tool, $callback);
    }

    private function property(string $name): mixed
    {
        return (fn (): mixed => $this->$name ?? null)->call($this->agent);
    }
}
