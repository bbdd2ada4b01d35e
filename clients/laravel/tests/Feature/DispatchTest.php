<?php

declare(strict_types=1);

namespace AgentLoops\Tests\Feature;

use AgentLoops\Agents\Adapter;
use AgentLoops\Agents\Seal;
use AgentLoops\Exceptions\AgentLoopsException;
use AgentLoops\Exceptions\UnsupportedAgentException;
use AgentLoops\Facades\AgentLoops;
use AgentLoops\Tests\Support\OrderAgent;
use AgentLoops\Tests\Support\TestCase;
use AgentLoops\Tests\Support\Toolbox;
use App\Support\SupportAgent;
use Illuminate\Support\Facades\Crypt;
use Illuminate\Support\Facades\DB;
use Illuminate\Support\Facades\Event;
use Illuminate\Support\Facades\Http;
use Illuminate\Support\Str;
use Illuminate\Testing\TestResponse;

final class DispatchTest extends TestCase
{
    public function testTheSupportExampleRefundsOnceAfterApproval(): void
    {
        $order = ['order' => 1234];
        $run = $this->replying([self::calls('lookup_order', $order), self::calls('refund_order', $order), 'Refunded.'])
            ->metadata(['ticket' => 77])
            ->dispatch(new SupportAgent(7), 'Order 1234 arrived broken. Please refund it.');
        $this->assertFalse($run->ended());

        $call = $this->awaitEvent('ApprovalRequested', $run->id)->call;
        $this->assertSame(['refund_order', $order, []], [$call->name, $call->arguments, $this->refunds()]);

        AgentLoops::approve($call->runId, $call->id);
        AgentLoops::approve($call->runId, $call->id);

        $result = $this->awaitEvent('RunSucceeded', $run->id)->result;
        $this->assertSame(['Refunded.', ['ticket' => 77]], [$result->output, $result->metadata]);
        $this->assertSame([1234], $this->refunds());
    }

    public function testARejectedCallNeverRuns(): void
    {
        $run = $this->replying([self::calls('refund_order', ['order' => 1234]), 'I cannot.'])
            ->dispatch(new SupportAgent(7), 'Refund 1234');

        AgentLoops::reject($run->id, $this->awaitEvent('ApprovalRequested', $run->id)->call->id, 'Too old.');

        $this->assertSame('I cannot.', $this->awaitEvent('RunSucceeded', $run->id)->result->output);
        $this->assertSame([], $this->refunds());
    }

    public function testFailuresArriveAsEvents(): void
    {
        $failed = $this->replying([['error' => 'provider_quota']])->dispatch(null, 'Greet');
        $fellBack = $this->replying(['Hi'], planner: [['steps' => []]])->using('plan-execute')->dispatch(null, 'Greet');

        $this->assertSame('provider_quota', $this->awaitEvent('RunFailed', $failed->id)->result->error['code']);
        $this->awaitEvent('RunSucceeded', $fellBack->id);
        $this->assertCount(1, $this->events('PlanningFailed', $fellBack->id));
    }

    public function testARepeatedDispatchIsTheSameRun(): void
    {
        $run = $this->replying(['Hi'])->idempotencyKey(Str::random());

        $this->assertSame($run->dispatch(new Toolbox(), 'Greet')->id, $run->dispatch(new Toolbox(), 'Greet')->id);
    }

    public function testDispatchWithoutASecretSubmitsNothing(): void
    {
        config(['agent-loops.signing_secret' => null]);
        Http::fake();

        $this->thrown(AgentLoopsException::class, fn () => AgentLoops::dispatch(null, 'Greet'));
        Http::assertNothingSent();
    }

    public function testWhatCouldNotComeBackIsRefusedBeforeItIsPaidFor(): void
    {
        Http::fake();
        $causes = ['No such order' => new OrderAgent(404), 'bytes' => new OrderAgent(99, str_repeat('a', 40_000))];
        foreach ($causes as $cause => $agent) {
            $refusal = $this->thrown(UnsupportedAgentException::class, fn () => AgentLoops::dispatch($agent, 'Hi'));
            $this->assertStringContainsString($cause, $refusal->getMessage());
        }

        $this->thrown(AgentLoopsException::class, fn () => AgentLoops::metadata(['laravel' => 13])->dispatch(null, 'Hi'));
        Http::assertNothingSent();
    }

    public function testALargeAgentStillFitsItsRunOrRunsHere(): void
    {
        $run = $this->replying(['Hi']);

        $this->awaitEvent('RunSucceeded', $run->dispatch(new OrderAgent(99, str_repeat('a', 31_500)), 'Hi')->id);
        $this->assertSame('Hi', $run->run(new OrderAgent(99, str_repeat('a', 70_000)), 'Hi')->output);
    }

    public function testTheAnswerArrivesAlthoughAToolDeletedWhatTheAgentHolds(): void
    {
        $run = $this->replying([self::calls('erase', ['a' => 1]), 'Erased.'])->dispatch(new OrderAgent(99), 'Erase it');

        AgentLoops::approve($run->id, $this->awaitEvent('ApprovalRequested', $run->id)->call->id);

        $this->assertSame('Erased.', $this->awaitEvent('RunSucceeded', $run->id)->result->output);
        $this->assertNull(DB::table('orders')->find(99));
    }

    public function testAComparisonThatFailedWholeStillFinishes(): void
    {
        $job = ['id' => Str::random(), 'status' => 'failed', 'report' => null, 'error' => 'It broke.'];

        $this->deliver('webhook', json_encode(['type' => 'comparison.finished', 'data' => $job]))->assertStatus(204);

        $this->assertSame(['comparison' => 'It broke.'], $this->events('ComparisonFinished', $job['id'])[0]->report->failures);
    }

    public function testOnlyAFreshSignatureOfThisBodyIsAccepted(): void
    {
        $body = self::toolCall('refund', ['order' => 5]);
        $refused = [
            'unsigned' => [],
            'another secret' => self::sign($body, secret: 'whsec_' . base64_encode('another secret')),
            'another body' => self::sign("$body "),
            'stale' => self::sign($body, time() - 600),
        ];
        foreach ($refused as $headers) {
            $this->deliver('tools', $body, $headers)->assertStatus(401);
            $this->deliver('webhook', $body, $headers)->assertStatus(401);
        }

        config(['agent-loops.signing_secret' => null]);
        $this->deliver('tools', $body, self::sign($body, secret: 'whsec_'))->assertStatus(401);
        $this->assertSame([], $this->refunds());
    }

    public function testACallSentManyTimesAtOnceRunsOnce(): void
    {
        $body = self::toolCall('slow_refund', ['order' => 5]);

        $replies = Http::pool(fn ($pool) => array_map(
            fn () => $pool->withHeaders(self::sign($body))->withBody($body, 'application/json')
                ->post(config('agent-loops.callback_url') . '/agent-loops/tools'),
            range(1, 4),
        ));

        $this->assertSame(array_fill(0, 4, '[null,true]'), collect($replies)->pluck('output')->all());
        $this->assertSame([5], $this->refunds());
    }

    public function testACallReachesOnlyTheToolsOfItsRunsAgent(): void
    {
        $otherAgent = Seal::make(Adapter::for(new SupportAgent(7)), null);
        $notASeal = Crypt::encryptString(serialize(Adapter::for(new Toolbox())));

        $this->deliver('tools', self::toolCall('refund', ['order' => 5], $otherAgent))->assertStatus(404);
        $this->deliver('tools', self::toolCall('refund', ['order' => 5], $notASeal))->assertStatus(404);
        $this->deliver('tools', self::toolCall('refund', ['order' => 5], Toolbox::class))->assertStatus(500);
        $this->assertSame([], $this->refunds());
    }

    public function testArgumentsReachTheToolUntouched(): void
    {
        $this->deliver('tools', self::toolCall('echo', ['padded' => ' a ', 'empty' => '']))
            ->assertExactJson(['output' => '{"padded":" a ","empty":""}']);
    }

    public function testAWebhookIsHandledOnceUnlessAListenerThrows(): void
    {
        $run = ['id' => Str::random(), 'status' => 'succeeded', 'loop' => 'react'];
        $body = json_encode(['type' => 'run.succeeded', 'data' => $run]);
        $heard = 0;
        Event::listen(\AgentLoops\Events\RunSucceeded::class, function () use (&$heard) {
            throw_if(++$heard === 1, 'The mail server is down.');
        });

        $statuses = array_map(fn () => $this->deliver('webhook', $body)->status(), range(1, 3));

        $this->assertSame([[500, 204, 204], 2], [$statuses, $heard]);
    }

    private static function toolCall(string $name, array $arguments, ?string $seal = null): string
    {
        $metadata = ['laravel' => ['agent' => $seal ?? Seal::make(Adapter::for(new Toolbox()), null)]];

        return json_encode(['runId' => Str::random(), 'callId' => 'call-1'] + compact('name', 'arguments', 'metadata'));
    }

    private static function sign(string $body, ?int $time = null, ?string $secret = null): array
    {
        $time ??= time();
        $key = base64_decode(substr($secret ?? config('agent-loops.signing_secret'), strlen('whsec_')));
        $signature = base64_encode(hash_hmac('sha256', "id.$time.$body", $key, true));

        return ['webhook-id' => 'id', 'webhook-timestamp' => "$time", 'webhook-signature' => "v1,old v1,$signature"];
    }

    private function deliver(string $route, string $body, ?array $headers = null): TestResponse
    {
        $json = ['Content-Type' => 'application/json', 'Accept' => 'application/json'];
        $server = $this->transformHeadersToServerVars(($headers ?? self::sign($body)) + $json);

        return $this->call('POST', "agent-loops/$route", server: $server, content: $body);
    }
}
