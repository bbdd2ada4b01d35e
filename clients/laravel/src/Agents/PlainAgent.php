<?php

declare(strict_types=1);

namespace AgentLoops\Agents;

use AgentLoops\Attributes\UseLoop;
use AgentLoops\Exceptions\UnsupportedAgentException;
use AgentLoops\Tool;
use Illuminate\Support\Arr;
use ReflectionClass;

/** @internal Any object with `instructions()`, and the base for the SDKs' agents. */
class PlainAgent extends Adapter
{
    /** @var list<object>|null */
    private ?array $ownTools = null;

    /** @var array<string, Tool>|null */
    private ?array $tools = null;

    final public function __construct(protected readonly object $agent)
    {
    }

    public function name(): string
    {
        return get_debug_type($this->agent);
    }

    public function loop(): ?string
    {
        for ($class = new ReflectionClass($this->agent); $class; $class = $class->getParentClass()) {
            foreach ($class->getAttributes(UseLoop::class) as $attribute) {
                return $attribute->newInstance()->name;
            }
        }

        return null;
    }

    public function definition(array $tools): array
    {
        $models = $this->models();

        return Arr::whereNotNull([
            'instructions' => (string) $this->agent->instructions(),
            'model' => $models[0] ?? config('agent-loops.model'),
            'fallbackModels' => array_slice($models, 1) ?: null,
            ...$this->generation(),
            'tools' => $tools ?: null,
        ]);
    }

    public function tools(): array
    {
        if ($this->tools === null) {
            $tools = collect($this->ownTools())->map($this->adapt(...))->filter();
            foreach ($tools->duplicates('name') as $name) {
                throw new UnsupportedAgentException("{$this->name()} has two tools named $name.");
            }
            $this->tools = $tools->keyBy('name')->all();
        }

        return $this->tools;
    }

    public function unsupported(): array
    {
        $foreign = array_filter($this->ownTools(), fn (mixed $tool): bool => $this->adapt($tool) === null);

        return array_map(fn (mixed $tool): string => class_basename(get_debug_type($tool)), array_values($foreign));
    }

    public function messages(): array
    {
        return collect($this->call('messages'))->values()->all();
    }

    /** @return array{agent: object} */
    public function __serialize(): array
    {
        return ['agent' => $this->agent];
    }

    /** @param array<string, mixed> $data */
    public function __unserialize(array $data): void
    {
        $this->agent = $this->rebuild($data);
    }

    /** @param array<string, mixed> $data */
    protected function rebuild(array $data): object
    {
        return $data['agent'];
    }

    /** @return list<string> `provider/model`, the first choice first. */
    protected function models(): array
    {
        return Arr::wrap($this->call('model'));
    }

    /** @return array{temperature: ?float, maxTokens: ?int, outputSchema: ?array} */
    protected function generation(): array
    {
        return [
            'temperature' => $this->call('temperature'),
            'maxTokens' => $this->call('maxTokens'),
            'outputSchema' => $this->call('outputSchema'),
        ];
    }

    protected function listTools(): iterable
    {
        return $this->call('tools') ?? [];
    }

    /** Null for a tool that PHP cannot execute. */
    protected function adapt(mixed $tool): ?Tool
    {
        return $tool instanceof Tool ? $tool->withAttributes() : null;
    }

    /** Calls a method that the agent may have, protected or not. */
    protected function call(string $method): mixed
    {
        return method_exists($this->agent, $method) ? (fn (): mixed => $this->$method())->call($this->agent) : null;
    }

    protected static function qualify(string $provider, string $model): string
    {
        return (config('agent-loops.providers')[$provider] ?? $provider) . "/$model";
    }

    /** @return list<object> */
    protected function ownTools(): array
    {
        return $this->ownTools ??= iterator_to_array(collect($this->listTools()), preserve_keys: false);
    }
}
