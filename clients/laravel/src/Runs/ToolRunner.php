<?php

declare(strict_types=1);

namespace AgentLoops\Runs;

use AgentLoops\Agents\Adapter;
use AgentLoops\Exceptions\AgentLoopsException;
use AgentLoops\Exceptions\ToolException;
use AgentLoops\PendingCall;
use AgentLoops\Tool;
use Illuminate\Validation\ValidationException;
use Throwable;

/** @internal Executes PHP tools, a call with side effects at most once. */
final class ToolRunner
{
    private const OUTCOME_UNKNOWN = [
        'error' => 'The tool stopped part way, so its outcome is unknown. Do not call it again; say so.',
    ];

    public function __construct(private readonly Ledger $ledger)
    {
    }

    /**
     * Answers the calls that wait for a result.
     *
     * @param list<PendingCall> $calls
     * @return list<array<string, string>>
     */
    public function answerAll(array $calls, Adapter $agent): array
    {
        $answers = [];
        foreach (array_filter($calls, fn (PendingCall $call): bool => !$call->needsApproval) as $call) {
            $tool = $agent->tools()[$call->name] ?? throw new AgentLoopsException(
                "Run $call->runId waits for the tool $call->name. Pass its agent to AgentLoops::resume().",
            );
            $answers[] = ['id' => $call->id, ...$this->answer($tool, $call)];
        }

        return $answers;
    }

    /** @return array{output: string}|array{error: string}|array{approvalRequired: string} */
    public function answer(Tool $tool, PendingCall $call): array
    {
        $entry = "call:$call->runId:$call->id";
        // A call's own effect may change the tool's rule, and an approval would then run it again.
        $isDecided = $call->approved || ($tool->mayNeedApproval() && $this->ledger->recorded($entry) !== null);
        $reason = $isDecided ? null : $tool->approvalReason($call->arguments, $call->id);

        return $reason !== null ? ['approvalRequired' => $reason] : $this->ledger->once(
            $entry,
            fn (): array => self::invoke($tool, $call),
            ifInterrupted: $tool->readOnly ? null : self::OUTCOME_UNKNOWN,
        );
    }

    /** @return array{output: string}|array{error: string} */
    private static function invoke(Tool $tool, PendingCall $call): array
    {
        try {
            $output = $tool->call($call->arguments, $call->id);
            $flags = JSON_THROW_ON_ERROR | JSON_UNESCAPED_SLASHES | JSON_UNESCAPED_UNICODE;

            // Always text, which is what the model reads and what every cache store can keep.
            return ['output' => is_string($output) ? mb_scrub($output) : json_encode($output, $flags)];
        } catch (ToolException | ValidationException $exception) {
            return ['error' => $exception->getMessage()];
        } catch (Throwable $exception) {
            // Its message may hold SQL or secrets, so it goes to the app's log and not to the model.
            report($exception);

            return $tool->readOnly ? ['error' => 'The tool failed.'] : self::OUTCOME_UNKNOWN;
        }
    }
}
