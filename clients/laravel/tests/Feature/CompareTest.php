<?php

declare(strict_types=1);

namespace AgentLoops\Tests\Feature;

use AgentLoops\Exceptions\AgentLoopsException;
use AgentLoops\Tests\Support\TestCase;
use AgentLoops\Tests\Support\Writer;
use App\Support\SupportAgent;

final class CompareTest extends TestCase
{
    private const APPROVAL = [['feedback' => 'Good.', 'approved' => true]];

    public function testAReportKeepsFailuresApart(): void
    {
        $report = $this->replying(
            ['Hi'],
            planner: [['error' => 'provider_quota']],
            reviewer: self::APPROVAL,
            judge: [['reason' => 'Fine.', 'score' => 8], ['reason' => 'Fine.', 'score' => 8]],
        )->compare(new Writer(), 'Greet', judge: true);

        $this->assertSame(['react', 'reflect-retry'], array_keys($report->results));
        $this->assertSame(['plan-execute'], array_keys($report->failures));
        $this->assertSame(['Hi', true], [$report->results['react']->output, $report->results['react']->approved()]);
        $this->assertSame([8, null], [$report->scores['react']['score'], $report->judgeFailure]);
        foreach ([$report->cheapest(), $report->fastest(), $report->best()] as $name) {
            $this->assertArrayHasKey($name, $report->results);
        }
        $this->assertCount(1, $this->events('ComparisonFinished', $report->id));
    }

    public function testToolsThatOnlyReadRunAndOthersAreMocked(): void
    {
        $order = ['order' => 1234];
        $run = $this->replying(
            [self::calls('lookup_order', $order), self::calls('refund_order', $order), 'Refunded.'],
            reviewer: self::APPROVAL,
        );
        $refusal = $this->thrown(AgentLoopsException::class, fn () => $run->compare(new SupportAgent(7), 'Refund'));
        $this->assertStringContainsString('refund_order', $refusal->getMessage());

        $run = $run->mockTools(['refund_order' => 'Pretended.']);
        $id = $run->dispatchComparison(new SupportAgent(7), 'Refund', ['react', 'reflect-retry']);
        $reports = [
            $run->compare(new SupportAgent(7), 'Refund', ['react', 'reflect-retry']),
            $this->awaitEvent('ComparisonFinished', $id)->report,
        ];

        foreach ($reports as $report) {
            $this->assertCount(2, $report->results);
            $this->assertStringContainsString('4200', $this->transcript($report->results['react']->id));
            $this->assertStringContainsString('Pretended.', $this->transcript($report->results['react']->id));
        }
        $this->assertSame([], $this->refunds());
    }

    public function testACallThatNeedsApprovalNeitherRunsNorHoldsUpAComparison(): void
    {
        $run = $this->replying([self::calls('refund_order', ['order' => 1234]), 'I cannot.'])->allowSideEffects();

        $id = $run->dispatchComparison(new SupportAgent(7), 'Refund', ['react']);

        $this->assertSame('I cannot.', $run->compare(new SupportAgent(7), 'Refund', ['react'])->results['react']->output);
        $this->assertSame('I cannot.', $this->awaitEvent('ComparisonFinished', $id)->report->results['react']->output);
        $this->assertSame([], $this->refunds());
    }
}
