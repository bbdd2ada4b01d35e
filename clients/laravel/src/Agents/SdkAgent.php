<?php

declare(strict_types=1);

namespace AgentLoops\Agents;

use AgentLoops\Tool;
use BackedEnum;
use Illuminate\JsonSchema\JsonSchemaTypeFactory;
use Illuminate\Support\Arr;
use Laravel\Ai\Ai;
use Laravel\Ai\Contracts;
use Laravel\Ai\Messages\Message;
use Laravel\Ai\Promptable;
use Laravel\Ai\Tools\Request;
use ReflectionAttribute;
use ReflectionClass;
use ReflectionProperty;

/** @internal An agent of the Laravel AI SDK (laravel/ai). */
final class SdkAgent extends PlainAgent
{
    /** The SDK's attributes and interfaces that are carried over. Any other, a future one too, is refused. */
    private const CARRIED = [
        'Agent', 'Approvable', 'Conversational', 'HasStructuredOutput', 'HasTools', 'MaxSteps', 'MaxTokens', 'Model',
        'Provider', 'Temperature', 'Timeout', 'Tool', 'UseCheapestModel', 'UseSmartestModel',
    ];

    /** Those that change nothing here, or that count only when they are in use. */
    private const HARMLESS = [
        'CacheInstructions', 'CacheToolDefinitions', 'CanActAsTool', 'HasMiddleware', 'RemembersConversations',
        'RepairToolCalls', 'Strict', 'WithoutBroadcasting',
    ];

    public function unsupported(): array
    {
        $tools = array_filter($this->ownTools(), fn (mixed $tool): bool => $tool instanceof Contracts\Tool);
        $declared = collect([$this->agent, ...$tools])
            ->flatMap(fn (object $part): array => [
                ...array_map(fn ($attribute) => $attribute->getName(), (new ReflectionClass($part))->getAttributes()),
                ...array_values(class_implements($part)),
            ])
            ->filter(fn (string $name): bool => str_starts_with($name, 'Laravel\\Ai\\'))
            ->map(fn (string $name): string => class_basename($name))
            ->diff([...self::CARRIED, ...self::HARMLESS]);

        $inUse = array_keys(array_filter([
            'HasMiddleware' => $this->agent instanceof Contracts\HasMiddleware && filled($this->agent->middleware()),
            'RemembersConversations' => $this->call('hasConversationParticipant'),
            'TopP' => $this->call('topP') !== null,
            'ToolChoice' => $this->call('toolChoice') !== null,
        ]));

        return array_values(array_unique([...parent::unsupported(), ...$declared, ...$inUse, ...$this->overrides()]));
    }

    public function messages(): array
    {
        $history = new History();
        foreach ($this->agent instanceof Contracts\Conversational ? $this->agent->messages() : [] as $message) {
            $message = Message::tryFrom($message);
            if (filled($message->attachments ?? null)) {
                $history->refuseAttachments($this->name());
            }
            $history->say($message->role->value, (string) $message->content);
            foreach ($message->toolCalls ?? [] as $call) {
                $history->call($call->id, $call->name, json_encode((object) $call->arguments));
            }
            foreach ($message->toolResults ?? [] as $result) {
                $history->result($result->id, $result->result);
            }
        }

        return $history->messages();
    }

    public function options(): array
    {
        return Arr::whereNotNull(['maxTurns' => $this->setting('MaxSteps')]);
    }

    public function limits(): array
    {
        return Arr::whereNotNull(['timeoutSeconds' => $this->setting('Timeout')]);
    }

    public function isFaked(): bool
    {
        return (bool) $this->call('isFaked');
    }

    public function fakeReply(string $task): ?string
    {
        return $this->isFaked() ? $this->agent->prompt($task)->text : null;
    }

    /** The models that the SDK itself would try. */
    protected function models(): array
    {
        $providers = $this->setting('Provider');
        $model = $this->setting('Model');
        $tier = match (true) {
            $this->attribute('UseSmartestModel') !== null => 'smartest',
            $this->attribute('UseCheapestModel') !== null => 'cheapest',
            default => 'default',
        };
        if ($providers === null && $model === null && $tier === 'default' && filled(config('agent-loops.model'))) {
            return [];
        }

        $providers ??= config('ai.default');
        $models = [];
        foreach (Arr::wrap($providers) as $key => $value) {
            [$provider, $named] = is_int($key) ? [$value, is_array($providers) ? null : $model] : [$key, $value];
            $provider = $provider instanceof BackedEnum ? $provider->value : $provider;
            $models[] = self::qualify($provider, $named ?? Ai::textProvider($provider)->{"{$tier}TextModel"}());
        }

        return $models;
    }

    protected function generation(): array
    {
        return [
            'temperature' => $this->setting('Temperature'),
            'maxTokens' => $this->setting('MaxTokens'),
            'outputSchema' => $this->agent instanceof Contracts\HasStructuredOutput ? self::schema($this->agent) : null,
        ];
    }

    protected function listTools(): iterable
    {
        return $this->agent instanceof Contracts\HasTools ? $this->agent->tools() : [];
    }

    protected function adapt(mixed $tool): ?Tool
    {
        if (!$tool instanceof Contracts\Tool) {
            return parent::adapt($tool);
        }
        $approval = function (array $arguments, string $callId) use ($tool): ?string {
            $approval = $tool->shouldRequestApproval(new Request($arguments, $callId));

            return $approval === null ? null : $approval->reason ?? '';
        };

        return (new Tool(
            method_exists($tool, 'name') ? $tool->name() : class_basename($tool),
            (string) $tool->description(),
            fn (array $arguments, string $callId): string => (string) $tool->handle(new Request($arguments, $callId)),
            self::schema($tool),
            requiresApproval: method_exists($tool, 'shouldRequestApproval') ? $approval : false,
        ))->withAttributes($tool);
    }

    /** @return list<string> What the SDK's fluent methods, such as withTools(), have set on this instance. */
    private function overrides(): array
    {
        $set = (fn (): array => get_object_vars($this))->call($this->agent);

        return collect((new ReflectionClass(Promptable::class))->getProperties())
            ->filter(fn (ReflectionProperty $property): bool => !empty($set[$property->name])
                && $set[$property->name] !== $property->getDefaultValue())
            ->pluck('name')
            ->all();
    }

    /** A method wins over the attribute of the same name. */
    private function setting(string $name): mixed
    {
        return $this->call(lcfirst($name)) ?? $this->attribute($name)?->newInstance()->value;
    }

    private function attribute(string $name): ?ReflectionAttribute
    {
        return (new ReflectionClass($this->agent))->getAttributes("Laravel\\Ai\\Attributes\\$name")[0] ?? null;
    }

    /** @return array<string, mixed> */
    private static function schema(object $owner): array
    {
        $types = new JsonSchemaTypeFactory();

        return $types->object($owner->schema($types))->withoutAdditionalProperties()->toArray();
    }
}
