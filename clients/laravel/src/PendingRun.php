<?php

declare(strict_types=1);

namespace AgentLoops;

use AgentLoops\Agents\Adapter;
use AgentLoops\Runs\Comparer;
use AgentLoops\Runs\Runner;
use AgentLoops\Runs\Settings;
use AgentLoops\Runs\Submission;

/** A run or comparison being set up. Each setter returns a copy, so a base can be reused. */
final class PendingRun
{
    private Settings $settings;

    public function __construct(private readonly Runner $runner, private readonly Comparer $comparer)
    {
        $this->settings = new Settings();
    }

    /** Runs to the end, or until a call needs approval, executing PHP tools in this process. */
    public function run(object|string|null $agent, string $task): LoopResult
    {
        return $this->runner->start($this->submission($agent, $task, dispatched: false));
    }

    /** Returns at once. Tools and events then arrive through the package's signed routes. */
    public function dispatch(object|string|null $agent, string $task): LoopResult
    {
        return $this->runner->start($this->submission($agent, $task, dispatched: true));
    }

    /** @param list<string>|string $rules */
    public function refine(string $idea, array|string $rules, object|string|null $agent = null): LoopResult
    {
        return $this->using('self-refine')->options(['rules' => $rules])->run($agent, $idea);
    }

    /**
     * @param list<string>|null $loops
     * @param array{model?: string, rubric?: string}|bool $judge
     */
    public function compare(
        object|string|null $agent,
        string $task,
        ?array $loops = null,
        array|bool $judge = false,
    ): ComparisonReport {
        return $this->comparer->compare($this->submission($agent, $task, dispatched: false), $loops, $judge);
    }

    /**
     * Returns the comparison's id at once; ComparisonFinished brings the report.
     *
     * @param list<string>|null $loops
     * @param array{model?: string, rubric?: string}|bool $judge
     */
    public function dispatchComparison(
        object|string|null $agent,
        string $task,
        ?array $loops = null,
        array|bool $judge = false,
    ): string {
        return $this->comparer->dispatch($this->submission($agent, $task, dispatched: true), $loops, $judge);
    }

    public function using(string $loop): self
    {
        return $this->set('loop', $loop);
    }

    /** A `provider/model` in place of the agent's. */
    public function model(string $model): self
    {
        return $this->with(['model' => $model]);
    }

    /** @param array<string, mixed> $options The loop's options; for a comparison, keyed by loop name. */
    public function options(array $options): self
    {
        return $this->merge('options', $options);
    }

    /** @param list<array<string, mixed>> $checks */
    public function checks(array $checks): self
    {
        return $this->merge('checks', $checks);
    }

    /** @param array<string, int|float> $limits */
    public function limits(array $limits): self
    {
        return $this->merge('limits', $limits);
    }

    /** @param array<string, mixed> $metadata */
    public function metadata(array $metadata): self
    {
        return $this->merge('metadata', $metadata);
    }

    /** @param array<string, mixed> $fields Any other fields of the HTTP request, such as `messages`. */
    public function with(array $fields): self
    {
        return $this->set('fields', [...$this->settings->fields, ...$fields]);
    }

    /** A second submission with this key, from a retried job say, gets the first one's run. */
    public function idempotencyKey(string $key): self
    {
        return $this->set('idempotencyKey', $key);
    }

    /** Declares that these tools, by name, change nothing. */
    public function readOnly(string ...$tools): self
    {
        return $this->set('readOnly', [...$this->settings->readOnly, ...$tools]);
    }

    /** @param array<string, mixed> $outputs What each tool, by name, returns in a comparison or in best-of-n. */
    public function mockTools(array $outputs): self
    {
        return $this->set('mocks', $outputs + $this->settings->mocks);
    }

    /** Lets a comparison run tools that change things, once for each loop. */
    public function allowSideEffects(): self
    {
        return $this->with(['allowSideEffects' => true]);
    }

    /** Goes ahead without the features that an UnsupportedAgentException named. */
    public function ignoring(string ...$features): self
    {
        return $this->set('ignored', [...$this->settings->ignored, ...$features]);
    }

    private function submission(object|string|null $agent, string $task, bool $dispatched): Submission
    {
        return new Submission(Adapter::for($agent), $task, $this->settings, $dispatched);
    }

    /** @param array<mixed> $values */
    private function merge(string $field, array $values): self
    {
        return $this->with([$field => [...$this->settings->fields[$field] ?? [], ...$values]]);
    }

    private function set(string $setting, mixed $value): self
    {
        $copy = clone $this;
        $copy->settings = clone $this->settings;
        $copy->settings->$setting = $value;

        return $copy;
    }
}
