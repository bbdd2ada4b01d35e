<?php

declare(strict_types=1);

namespace AgentLoops\Tests\Feature;

use AgentLoops\Exceptions\RunFailedException;
use AgentLoops\Exceptions\ServiceException;
use AgentLoops\Facades\AgentLoops;
use AgentLoops\PendingRun;
use AgentLoops\Tests\Support\TestCase;
use AgentLoops\Tests\Support\Toolbox;
use AgentLoops\Tests\Support\Writer;
use App\Support\SupportAgent;
use Illuminate\Support\Facades\Http;
use PHPUnit\Framework\AssertionFailedError;
use PHPUnit\Framework\Attributes\DataProvider;

final class FakeTest extends TestCase
{
    public static function scripts(): array
    {
        $no = ['feedback' => 'No.', 'approved' => false];
        $yes = ['feedback' => 'Yes.', 'approved' => true];
        $score = fn ($score) => ['reasoning' => 'So.', 'feedback' => ['More.'], 'score' => $score];
        $drafts = ['agent' => ['a', 'b', 'c']];

        return [
            'tools' => ['react', ['agent' => [self::calls('echo', ['a' => 1], ['a' => 2]), 'a']]],
            'an outage' => ['react', ['agent' => [['error' => 'provider_quota']]]],
            'too few replies' => ['react', ['agent' => [self::calls('echo', ['a' => 1])]]],
            'a plan' => ['plan-execute', $drafts + ['planner' => [['steps' => ['x', 'y']]]]],
            'a plan of one step' => ['plan-execute', $drafts + ['planner' => [['steps' => ['x']]]]],
            'no plan' => ['plan-execute', $drafts + ['planner' => [['steps' => []]]]],
            'a retry' => ['reflect-retry', $drafts + ['reviewer' => [$no, $yes]]],
            'no approval' => ['reflect-retry', $drafts + ['reviewer' => [$no, $no, $no]]],
            'a good score' => ['self-refine', $drafts + ['reviewer' => [$score(50), $score(85)]]],
            'the best draft' => ['self-refine', $drafts + ['reviewer' => [$score(50), $score(70), $score(60)]]],
        ];
    }

    #[DataProvider('scripts')]
    public function testTheFakeEndsAsTheServiceDoes(string $loop, array $replies): void
    {
        $run = AgentLoops::using($loop)->options($loop === 'self-refine' ? ['rules' => 'Brief', 'maxIterations' => 3] : []);
        $real = self::outcome($run->with(['fake' => $replies]));

        AgentLoops::fake($replies);
        Http::preventStrayRequests();

        $this->assertSame($real, self::outcome($run));
    }

    public function testADispatchedRunPlaysOutWithItsToolsAndEvents(): void
    {
        config(['agent-loops.signing_secret' => null]);
        Http::preventStrayRequests();
        AgentLoops::fake([self::calls('refund_order', ['order' => 1234]), 'Refunded.']);

        $run = AgentLoops::dispatch(new SupportAgent(7), 'Refund 1234');
        $call = $this->events('ApprovalRequested', $run->id)[0]->call;
        $this->assertSame([], $this->refunds());
        AgentLoops::approve($run->id, $call->id);
        AgentLoops::approve($run->id, $call->id);

        $this->thrown(ServiceException::class, fn () => AgentLoops::reject($run->id, $call->id));
        $this->assertSame('Refunded.', $this->events('RunSucceeded', $run->id)[0]->result->output);
        $this->assertSame([1234], $this->refunds());
        AgentLoops::assertDispatched(SupportAgent::class);
    }

    public function testAComparisonUsesTheJudgesRepliesInOrder(): void
    {
        Http::preventStrayRequests();
        AgentLoops::fake([
            'agent' => [self::calls('lookup_order', ['order' => 1234]), self::calls('refund_order', []), 'Hi'],
            'judge' => [['reason' => 'Weak.', 'score' => 3], ['reason' => 'Good.', 'score' => 9]],
        ]);

        $report = AgentLoops::mockTools(['refund_order' => 'Done.'])
            ->compare(new SupportAgent(7), 'Greet', ['react', 'reflect-retry'], judge: true);

        $this->assertSame(['reflect-retry', 'Hi'], [$report->best(), $report->results['react']->output]);
        AgentLoops::assertCompared('Greet');
    }

    public function testAssertionsPassAndFail(): void
    {
        AgentLoops::fake();
        AgentLoops::assertNothingRan();
        $this->assertTrue(AgentLoops::run(new Writer(), 'Greet')->approved());

        AgentLoops::assertRan('Greet');
        AgentLoops::assertRan(fn ($request) => $request['loop'] === 'reflect-retry');
        AgentLoops::assertNotRan(SupportAgent::class);
        $this->thrown(AssertionFailedError::class, fn () => AgentLoops::assertRan('Other'));
        $this->thrown(AssertionFailedError::class, fn () => AgentLoops::assertNotRan(Writer::class));
        $this->thrown(AssertionFailedError::class, fn () => AgentLoops::assertDispatched());
        $this->thrown(AssertionFailedError::class, fn () => AgentLoops::assertCompared());
        $this->thrown(AssertionFailedError::class, fn () => AgentLoops::assertNothingRan());
    }

    private static function outcome(PendingRun $run): array
    {
        try {
            $result = $run->run(new Toolbox(), 'Go');
        } catch (RunFailedException $failure) {
            $result = $failure->result;
        }

        return [
            $result->status, $result->output, $result->error['code'] ?? null, $result->approved(), $result->fellBack(),
            $result->stopReason, $result->score, $result->iterations, array_column($result->steps, 'type'),
        ];
    }
}
