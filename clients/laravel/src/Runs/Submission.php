<?php

declare(strict_types=1);

namespace AgentLoops\Runs;

use AgentLoops\Agents\Adapter;
use AgentLoops\Agents\Seal;
use AgentLoops\Exceptions\AgentLoopsException;
use AgentLoops\Exceptions\UnsupportedAgentException;
use AgentLoops\Service\Services;
use AgentLoops\Testing\FakeService;
use AgentLoops\Tool;
use Illuminate\Support\Arr;
use Illuminate\Support\Str;

/** @internal Turns an agent, a task and the call site's settings into the service's request. */
final class Submission
{
    /** The metadata key under which the package keeps its own notes on a run. */
    public const NOTES = 'laravel';

    private const COMPARED_BY_DEFAULT = ['react', 'plan-execute', 'reflect-retry'];

    public readonly string $key;

    public function __construct(
        public readonly Adapter $agent,
        public readonly string $task,
        private readonly Settings $settings,
        public readonly bool $dispatched,
    ) {
        $this->key = $settings->idempotencyKey ?? (string) Str::uuid();

        $unsupported = array_diff($agent->unsupported(), $settings->ignored);
        if ($unsupported !== []) {
            throw UnsupportedAgentException::features($agent->name(), array_values($unsupported));
        }
        if (array_key_exists(self::NOTES, $settings->fields['metadata'] ?? [])) {
            throw new AgentLoopsException('The metadata key "' . self::NOTES . '" is the package\'s. Choose another.');
        }
        $unknown = array_diff([...$settings->readOnly, ...array_keys($settings->mocks)], array_keys($agent->tools()));
        if ($unknown !== []) {
            throw new AgentLoopsException("{$agent->name()} has no PHP tool named " . implode(', ', $unknown) . '.');
        }
    }

    /** @return array<string, mixed> */
    public function forRun(): array
    {
        $loop = $this->settings->loop ?? $this->agent->loop() ?? config('agent-loops.default');

        return [
            ...$this->request(),
            'loop' => $loop,
            'options' => $this->options($loop, $this->settings->fields['options'] ?? []),
        ];
    }

    /**
     * @param list<string>|null $loops
     * @param array<string, string>|bool $judge
     * @return array<string, mixed>
     */
    public function forComparison(?array $loops, array|bool $judge): array
    {
        $this->refuseSideEffects();
        $loops = array_values($loops ?: self::COMPARED_BY_DEFAULT);
        $options = $this->settings->fields['options'] ?? [];
        foreach ($loops as $loop) {
            $options[$loop] = $this->options($loop, $options[$loop] ?? []);
        }

        $request = $this->request();
        if ($this->dispatched) {
            $request['metadata'][self::NOTES]['compared'] = true;
        }

        return [
            ...$request,
            'loops' => $loops,
            'judge' => $judge,
            'options' => array_filter($options),
        ];
    }

    /** @return array<string, mixed> */
    private function request(): array
    {
        $fields = $this->settings->fields;
        $tools = array_map($this->tool(...), array_values($this->agent->tools()));

        return array_filter([
            'task' => $this->agent->task($this->task),
            'agent' => $this->agent->definition($tools),
            'messages' => $this->agent->messages(),
            'webhook' => $this->callback('webhook'),
            ...$fields,
            'limits' => [...$this->agent->limits(), ...$fields['limits'] ?? []],
            'metadata' => ($fields['metadata'] ?? []) + array_filter([self::NOTES => $this->notes()]),
        ], fn (mixed $value): bool => $value !== null && $value !== []);
    }

    /**
     * @param array<string, mixed> $chosen
     * @return array<string, mixed>
     */
    private function options(string $loop, array $chosen): array
    {
        $configured = config('agent-loops.options')[$loop] ?? [];

        return Arr::whereNotNull([...$configured, ...$this->agent->options(), ...$chosen]);
    }

    /** @return array<string, mixed> */
    private function tool(Tool $tool): array
    {
        return Arr::whereNotNull([
            'name' => $tool->name,
            'description' => $tool->description,
            'parameters' => $tool->parameters,
            'readOnly' => $this->isReadOnly($tool),
            'mockOutput' => $this->settings->mocks[$tool->name] ?? null,
            'url' => $url = $this->callback('tools'),
            'timeoutSeconds' => $url === null ? null : config('agent-loops.tool_timeout'),
        ]);
    }

    private function isReadOnly(Tool $tool): bool
    {
        return $tool->readOnly || in_array($tool->name, $this->settings->readOnly, true);
    }

    /** The service refuses these too; this names the remedy in PHP, and holds under a fake as well. */
    private function refuseSideEffects(): void
    {
        $unsafe = array_filter(
            $this->agent->tools(),
            fn (Tool $tool): bool => !$this->isReadOnly($tool) && !isset($this->settings->mocks[$tool->name]),
        );
        if ($unsafe !== [] && !($this->settings->fields['allowSideEffects'] ?? false)) {
            throw new AgentLoopsException(
                'A comparison would run these tools once for each loop: ' . implode(', ', array_keys($unsafe))
                . '. Mark each with #[NoSideEffects] or readOnly(), give it an output with mockTools(),'
                . ' or call allowSideEffects().',
            );
        }
    }

    /** @return array{dispatched?: true, agent?: string} */
    private function notes(): array
    {
        $key = $this->settings->idempotencyKey;
        if ($this->dispatched) {
            $seal = $this->agent->isNeededLater() ? Seal::make($this->agent, $key) : null;

            return Arr::whereNotNull(['dispatched' => true, 'agent' => $seal]);
        }
        if (!collect($this->agent->tools())->contains(fn (Tool $tool): bool => $tool->mayNeedApproval())) {
            return [];
        }
        try {
            return ['agent' => Seal::make($this->agent, $key)];
        } catch (UnsupportedAgentException) {
            // run() needs no seal; approve() will ask for the agent instead.
            return [];
        }
    }

    private function callback(string $route): ?string
    {
        if (!$this->dispatched || Services::for($this->agent) instanceof FakeService) {
            return null;
        }
        if (blank(config('agent-loops.signing_secret')) || blank(config('agent-loops.callback_url'))) {
            throw new AgentLoopsException(
                'dispatch() needs AGENT_LOOPS_SIGNING_SECRET, and APP_URL or AGENT_LOOPS_CALLBACK_URL.'
                . ' Run: php artisan agent-loops:install',
            );
        }

        // From the configuration, never from the request, whose Host header a visitor chooses.
        $base = rtrim(config('agent-loops.callback_url'), '/');

        return $base . '/' . trim(config('agent-loops.callback_path'), '/') . "/$route";
    }
}
