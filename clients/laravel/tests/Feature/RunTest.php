<?php

declare(strict_types=1);

namespace AgentLoops\Tests\Feature;

use AgentLoops\Attributes\RequiresApproval;
use AgentLoops\Exceptions\AgentLoopsException;
use AgentLoops\Exceptions\PlanningFailedException;
use AgentLoops\Exceptions\RunFailedException;
use AgentLoops\Exceptions\ServiceException;
use AgentLoops\Exceptions\StillRunningException;
use AgentLoops\Exceptions\UnsupportedAgentException;
use AgentLoops\Facades\AgentLoops;
use AgentLoops\PendingCall;
use AgentLoops\Runs\ToolRunner;
use AgentLoops\Tests\Support\TestCase;
use AgentLoops\Tests\Support\Toolbox;
use AgentLoops\Tests\Support\Writer;
use AgentLoops\Tool;
use App\Support\SupportAgent;
use Illuminate\Support\Facades\Http;
use Illuminate\Support\Str;

final class RunTest extends TestCase
{
    public function testAResultCarriesTheAnswerAndItsUsage(): void
    {
        $result = AgentLoops::metadata(['ticket' => 77])->run(new SupportAgent(7), 'Write a tweet');

        $this->assertStringStartsWith('Ship', $result->output);
        $this->assertSame(['react', 1200, 7], [$result->loop, $result->inputTokens, $result->outputTokens]);
        $this->assertEqualsWithDelta(1200 * 0.25e-6 + 7 * 2e-6, $result->cost, 1e-9);
        $this->assertGreaterThan(0, $result->durationMs);
        $this->assertSame(['answer'], array_column($result->steps, 'type'));
        $this->assertSame([true, false, ['ticket' => 77]], [$result->approved(), $result->fellBack(), $result->metadata]);
        $this->assertCount(1, $this->events('RunSucceeded', $result->id));
    }

    public function testTheMostSpecificChoiceOfLoopWins(): void
    {
        config(['agent-loops.default' => 'plan-execute']);
        $this->service('put', 'agents/with-loop', ['instructions' => 'Be brief.', 'loop' => 'react']);
        $this->service('put', 'agents/mail', ['instructions' => 'Be brief.']);
        $run = $this->replying(['Hi'], planner: [['steps' => ['Greet']]], reviewer: [
            ['feedback' => 'Good.', 'approved' => true],
        ]);

        $this->assertSame('react', $run->using('react')->run(new Writer(), 'Greet')->loop);
        $this->assertSame('reflect-retry', $run->run(Writer::class, 'Greet')->loop);
        $this->assertSame('plan-execute', $run->run(new Toolbox(), 'Greet')->loop);
        $this->assertSame('react', $run->run('with-loop', 'Greet')->loop);
        $this->assertSame('plan-execute', $run->run('mail', 'Greet')->loop);
    }

    public function testPhpToolsRunInThisProcess(): void
    {
        config(['agent-loops.callback_url' => null]);
        $result = $this->replying([self::calls('lookup_order', ['order' => 1234], ['order' => 99]), 'It cost $42.'])
            ->run(new SupportAgent(7), 'What did order 1234 cost?');

        $this->assertSame('It cost $42.', $result->output);
        $this->assertStringContainsString('4200', $this->transcript($result->id));
        $this->assertStringContainsString('This customer has no such order.', $this->transcript($result->id));
    }

    public function testAnExceptionsMessageIsLoggedAndKeptFromTheModel(): void
    {
        $result = $this->replying([self::calls('crash', ['a' => 1]), 'Sorry.'])->run(new Toolbox(), 'Try');

        $this->assertStringContainsString('outcome is unknown', $this->transcript($result->id));
        $this->assertStringNotContainsString('hunter2', $this->transcript($result->id));
        $this->assertStringContainsString('hunter2', file_get_contents(storage_path('log')));
    }

    public function testEachCallDecidesWhetherItNeedsApproval(): void
    {
        $waiting = $this->replying([self::calls('refund', ['order' => 5], ['order' => 1234], ['order' => 1235]), 'Done.'])
            ->run(new Toolbox(), 'Refund them');
        [$first, $second] = $waiting->approvals();

        $this->assertSame([true, null, 'A large order.'], [$waiting->waiting(), $waiting->output, $first->reason]);
        $this->assertSame([5], $this->refunds());

        $this->assertTrue(AgentLoops::approve($waiting->id, $first->id, ['order' => 1300])->waiting());
        AgentLoops::approve($waiting->id, $first->id, ['order' => 1300]);
        $this->thrown(ServiceException::class, fn () => AgentLoops::reject($waiting->id, $first->id));

        $this->assertSame('Done.', AgentLoops::reject($waiting->id, $second->id, 'Too old.')->output);
        $this->assertSame([5, 1300], $this->refunds());
        $this->assertStringContainsString('Too old.', $this->transcript($waiting->id));
        $this->assertCount(2, $this->events('ApprovalRequested', $waiting->id));
    }

    public function testAnAgentThatCannotBeSerializedIsPassedAgainAfterApproval(): void
    {
        $agent = new class () extends Writer {
            public int $paid = 0;

            public function tools()
            {
                return [new Tool('pay', 'Pays.', fn () => ++$this->paid, requiresApproval: true)];
            }
        };
        $run = $this->replying([self::calls('pay', ['a' => 1]), 'Paid.'])->using('react');
        $this->thrown(UnsupportedAgentException::class, fn () => $run->dispatch($agent, 'Pay'));
        $call = $run->run($agent, 'Pay')->approvals()[0];

        $missing = $this->thrown(AgentLoopsException::class, fn () => AgentLoops::approve($call->runId, $call->id));

        $this->assertStringContainsString('AgentLoops::resume()', $missing->getMessage());
        $this->assertSame('Paid.', AgentLoops::resume($call->runId, $agent)->output);
        $this->assertSame(1, $agent->paid);
    }

    public function testAnApprovalAttributeOnAHandlerCounts(): void
    {
        $agent = new class () extends Writer {
            public function tools()
            {
                return [new Tool('pay', 'Pays.', #[RequiresApproval] fn () => 'Paid.')];
            }
        };

        $this->assertTrue($this->replying([self::calls('pay', ['a' => 1])])->run($agent, 'Pay')->waiting());
    }

    public function testACallThatRanIsNotHeldForApprovalWhenItsAnswerWasLost(): void
    {
        $paid = 0;
        $tool = new Tool('pay', 'Asks from the second time.', function () use (&$paid) {
            return ++$paid;
        }, requiresApproval: function () use (&$paid) {
            return $paid > 0;
        });
        $call = new PendingCall(Str::random(), ['id' => 'call-1', 'name' => 'pay', 'arguments' => []]);

        $answers = array_map(fn () => app(ToolRunner::class)->answer($tool, $call), [1, 2]);

        $this->assertSame([['output' => '1'], ['output' => '1']], $answers);
    }

    public function testMocksStandInOnlyWhereTheTaskIsDoneSeveralTimes(): void
    {
        $replies = [self::calls('refund_order', ['order' => 1234]), 'Done.'];
        $run = $this->replying($replies)->mockTools(['refund_order' => 'Pretended.']);
        $sampled = $run->using('best-of-n')->options(['n' => 1])->run(new SupportAgent(7), 'Refund');

        $this->assertStringContainsString('Pretended.', $this->transcript($sampled->id));
        $this->assertTrue($run->run(new SupportAgent(7), 'Refund')->waiting());
        AgentLoops::fake($replies);
        $this->assertTrue($run->run(new SupportAgent(7), 'Refund')->waiting());
    }

    public function testACancelledRunCannotBeApproved(): void
    {
        $call = $this->replying([self::calls('refund', ['order' => 1234])])->run(new Toolbox(), 'Go')->approvals()[0];

        $this->assertSame('cancelled', AgentLoops::cancel($call->runId)->status);
        $this->thrown(ServiceException::class, fn () => AgentLoops::approve($call->runId, $call->id));
        $this->assertSame([], $this->refunds());
    }

    public function testARetriedJobGetsTheSameRunAndRefundsOnce(): void
    {
        $run = $this->replying([self::calls('refund', ['order' => 5]), 'Done.'])->idempotencyKey(Str::random());

        $id = $run->run(new Toolbox(), 'Refund')->id;

        $this->assertSame($id, $run->run(new Toolbox(), 'Refund')->id);
        $this->assertSame([5], $this->refunds());
        $this->assertCount(1, $this->events('RunSucceeded', $id));
    }

    public function testASubmissionIsRetriedUnderOneKey(): void
    {
        $run = ['id' => Str::random(), 'status' => 'succeeded', 'loop' => 'react', 'output' => 'Hi'];
        Http::fakeSequence()->pushStatus(503)->push($run);

        $this->assertSame('Hi', AgentLoops::run(null, 'Greet')->output);
        $keys = Http::recorded()->map(fn ($pair) => $pair[0]->header('Idempotency-Key')[0]);
        $this->assertSame([2, 1], [$keys->count(), $keys->unique()->count()]);
    }

    public function testABrokenPlanFallsBackOrThrows(): void
    {
        $run = $this->replying(['Hi'], planner: [['steps' => []]])->using('plan-execute');

        $result = $run->run(null, 'Greet');
        $this->assertTrue($result->fellBack());
        $this->assertSame('Greet', $this->events('PlanningFailed', $result->id)[0]->task);

        config(['agent-loops.options.plan-execute.onPlanningFailure' => 'throw']);
        $this->thrown(PlanningFailedException::class, fn () => $run->run(null, 'Greet'));
    }

    public function testAFailedRunThrowsWithItsResult(): void
    {
        $run = $this->replying([['error' => 'provider_quota']]);

        $result = $this->thrown(RunFailedException::class, fn () => $run->run(null, 'Greet'))->result;

        $this->assertSame('provider_quota', $result->error['code']);
        $this->assertCount(1, $this->events('RunFailed', $result->id));
    }

    public function testRefineReportsEachRound(): void
    {
        $result = $this->replying(['Long draft', 'Tight'], reviewer: [
            ['reasoning' => 'Wordy.', 'feedback' => ['Cut it.'], 'score' => 60],
            ['reasoning' => 'Good.', 'feedback' => [], 'score' => 92],
        ])->refine('A launch post', ['Be brief']);

        $this->assertSame(['Tight', 92, 2], [$result->output, $result->score, $result->iterations]);
        $this->assertSame([60, 92], array_column($result->history, 'score'));
    }

    public function testTheServicesRefusalNamesTheCause(): void
    {
        $refusal = $this->thrown(ServiceException::class, fn () => AgentLoops::using('raect')->run(null, 'Greet'));

        $this->assertSame(422, $refusal->getCode());
        $this->assertStringContainsString('`react`', $refusal->getMessage());
    }

    public function testWaitingIsBounded(): void
    {
        config(['agent-loops.wait' => 0]);
        Http::fake(['*' => Http::response(['id' => 'slow', 'status' => 'queued', 'loop' => 'react'], 202)]);

        $this->assertSame('slow', $this->thrown(StillRunningException::class, fn () => AgentLoops::run(null, 'Hi'))->id);
    }

    public function testWhatIsNoAgentOrNoToolIsRefusedByName(): void
    {
        $oddTool = new class () extends Writer {
            public function tools()
            {
                return [new \ArrayObject()];
            }
        };
        $agents = [
            'stdClass' => new \stdClass(),
            'App\Nope' => 'App\Nope',
            'ArrayObject' => $oddTool,
            '$customerId' => SupportAgent::class,
        ];
        foreach ($agents as $name => $agent) {
            $refusal = $this->thrown(UnsupportedAgentException::class, fn () => AgentLoops::run($agent, 'Hi'));
            $this->assertStringContainsString($name, $refusal->getMessage());
        }
    }
}
