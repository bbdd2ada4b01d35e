<?php

declare(strict_types=1);

namespace AgentLoops\Testing;

use AgentLoops\Agents\Adapter;
use AgentLoops\Exceptions\ServiceException;
use Generator;
use Illuminate\Support\Str;

/**
 * Lays fake replies out in the order in which the service would use them. It has no prompts, checks or limits.
 * The package's tests hold it to the real service's results.
 *
 * @internal
 */
final class FakeRun
{
    public readonly string $id;

    /** @var array<string, mixed> */
    private array $run;

    /** @var array<string, array<string, mixed>> By call id. */
    private array $decisions = [];

    /** Suspended while tool calls are pending. */
    private Generator $script;

    /** @param array<string, mixed> $request */
    public function __construct(
        private readonly array $request,
        private readonly Replies $replies,
        private readonly Adapter $agent,
    ) {
        $this->id = (string) Str::uuid();
        $this->run = [
            'id' => $this->id, 'status' => 'waiting', 'loop' => $request['loop'], 'task' => $request['task'],
            'steps' => [], 'pending' => [], 'inputTokens' => 0, 'outputTokens' => 0, 'durationMs' => 0.0,
            'cost' => 0.0, 'metadata' => $request['metadata'] ?? [], 'faked' => true,
        ];
        $this->script = $this->play();
        $this->script->current();
    }

    /** @param list<array<string, mixed>> $answers */
    public function answer(array $answers): self
    {
        $pending = array_column($this->run['pending'], null, 'id');
        foreach ($answers as $answer) {
            $id = $answer['id'];
            if (isset($answer['approve']) && !$this->isNewDecision($answer, $pending[$id] ?? null)) {
                continue;
            }
            $pending[$id] = match (true) {
                isset($answer['approvalRequired']) => ['kind' => 'approval', 'reason' => $answer['approvalRequired']]
                    + $pending[$id],
                $answer['approve'] ?? false => ['kind' => 'result', 'approved' => true]
                    + array_filter(['arguments' => $answer['arguments']]) + $pending[$id],
                default => null,
            };
        }
        $this->set(pending: array_values(array_filter($pending)));
        if ($this->run['pending'] === [] && $this->run['status'] === 'waiting') {
            $this->script->next();
        }

        return $this;
    }

    public function cancel(): self
    {
        if ($this->run['status'] === 'waiting') {
            $this->set(status: 'cancelled', pending: []);
        }

        return $this;
    }

    /** @return array<string, mixed> */
    public function toArray(): array
    {
        return $this->run;
    }

    /**
     * @param array<string, mixed> $answer
     * @param array<string, mixed>|null $call
     */
    private function isNewDecision(array $answer, ?array $call): bool
    {
        if (($call['kind'] ?? null) === 'approval') {
            $this->decisions[$answer['id']] = $answer;

            return true;
        }

        return ($this->decisions[$answer['id']] ?? null) === $answer
            ? false
            : throw new ServiceException("Call {$answer['id']} is not waiting for a decision.", 'conflict', 409);
    }

    private function play(): Generator
    {
        try {
            $output = yield from match ($this->request['loop']) {
                'plan-execute' => $this->planned(),
                'reflect-retry' => $this->reviewed(),
                'self-refine' => $this->refined(),
                default => $this->turn('answer'),
            };
            $data = isset($this->request['agent']['outputSchema']) ? json_decode($output, true) : null;
            $this->set(status: 'succeeded', output: $output, data: $data);
            $this->run += ['approved' => true, 'stopReason' => 'success'];
        } catch (FakeFailure $failure) {
            $error = ['code' => $failure->errorCode, 'message' => $failure->getMessage()];
            $this->set(status: 'failed', error: $error, stopReason: $failure->errorCode);
        }
    }

    private function planned(): Generator
    {
        $plan = $this->replies->next('planner') ?? ['steps' => [$this->request['task']]];
        $steps = array_slice($plan['steps'] ?? [], 0, $this->option('maxSteps', 5));
        if ($steps !== []) {
            $this->step('plan', json_encode($steps, JSON_THROW_ON_ERROR));
        } elseif ($this->option('onPlanningFailure', 'fallback') === 'throw') {
            throw new FakeFailure('planning_failed', 'The plan was empty.');
        } else {
            $this->step('fallback', 'The plan was empty.');
            $this->set(fellBack: true);
        }
        for ($done = 0; count($steps) > 1 && $done < count($steps); $done++) {
            yield from $this->turn('step');
        }

        return yield from $this->turn('answer');
    }

    private function reviewed(): Generator
    {
        $retries = $this->option('maxRetries', 2);
        do {
            $output = yield from $this->turn('attempt');
            $review = $this->replies->next('reviewer') ?? ['approved' => true];
            if ($this->verdict($review['approved'], $review)) {
                return $output;
            }
        } while ($retries-- > 0);

        return $this->unapproved($output, 'max_retries_reached');
    }

    private function refined(): Generator
    {
        $history = collect();
        foreach (range(1, $this->option('maxIterations', 5)) as $iteration) {
            $output = yield from $this->turn('attempt');
            $review = $this->replies->next('reviewer') ?? ['score' => 100];
            $history[] = compact('iteration', 'output') + ['score' => $review['score']]
                + ['feedback' => $review['feedback'] ?? []];
            $this->set(score: $history->max('score'), iterations: $iteration, history: $history->all());
            if ($this->verdict($review['score'] >= $this->option('minScore', 85), $review)) {
                return $output;
            }
        }

        return $this->unapproved($history->sortByDesc('score')->first()['output'], 'max_iterations_reached');
    }

    /** The agent's replies up to its next answer, waiting at each one that calls tools. */
    private function turn(string $stepType): Generator
    {
        while (isset(($reply = $this->agentReply())['toolCalls'])) {
            $isRehearsal = isset($this->request['loops']) || $this->request['loop'] === 'best-of-n';
            $mocked = collect($this->request['agent']['tools'] ?? [])->whereNotNull('mockOutput')->pluck('name');
            foreach ($reply['toolCalls'] as $call) {
                $this->step('tool_call', $call['name']);
                if (!$isRehearsal || !$mocked->contains($call['name'])) {
                    $this->run['pending'][] = $call + ['id' => Str::random(), 'kind' => 'result', 'arguments' => []];
                }
            }
            if ($this->run['pending'] !== []) {
                yield;
            }
        }

        return $this->step($stepType, is_string($reply) ? $reply : json_encode($reply, JSON_THROW_ON_ERROR));
    }

    private function agentReply(): mixed
    {
        $task = $this->request['task'];

        return $this->agent->fakeReply($task) ?? $this->replies->next('agent') ?? "A fake answer to: $task";
    }

    /** @param array<string, mixed> $review */
    private function verdict(bool $approved, array $review): bool
    {
        $feedback = implode("\n", (array) ($review['feedback'] ?? []));
        $this->step($approved ? 'review_approved' : 'review_rejected', $feedback);

        return $approved;
    }

    private function unapproved(string $output, string $stopReason): string
    {
        $this->step('not_approved', 'No attempt was approved.');
        $this->set(approved: false, stopReason: $stopReason);

        return $output;
    }

    private function step(string $type, string $content): string
    {
        $this->run['steps'][] = compact('type', 'content');

        return $content;
    }

    private function option(string $name, mixed $default): mixed
    {
        return $this->request['options'][$name] ?? $default;
    }

    private function set(mixed ...$fields): void
    {
        $this->run = [...$this->run, ...$fields];
    }
}
