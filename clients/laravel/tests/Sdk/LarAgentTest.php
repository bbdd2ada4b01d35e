<?php

declare(strict_types=1);

namespace AgentLoops\Tests\Sdk;

use AgentLoops\Events\RunSucceeded;
use AgentLoops\Exceptions\UnsupportedAgentException;
use AgentLoops\Facades\AgentLoops;
use AgentLoops\Tests\Support\TestCase;
use Illuminate\Support\Facades\Event;
use Illuminate\Support\Str;
use LarAgent\Message;
use LarAgent\PhantomTool;
use LarAgent\ToolCall;

/** Runs on LarAgent's own source, in the folder that LARAGENT_DIR names. */
final class LarAgentTest extends TestCase
{
    public function testEverythingThatTheAgentDeclaresIsSent(): void
    {
        $agent = ShopAgent::make()
            ->addMessage(Message::system('You refund orders.'))
            ->addMessage(Message::toolCall([new ToolCall('c1', 'findOrder', '{"order":1}')]))
            ->addMessage(Message::toolResult('Lost.', 'c1'))
            ->addMessage(Message::assistant('It is lost.'));

        $request = $this->requestOf(fn () => AgentLoops::run($agent, 'Refund it'));

        $sent = $request['agent'];
        $this->assertSame('The customer says: Refund it', $request['task']);
        $this->assertSame(['openai/gpt-5-mini', 0.3], [$sent['model'], $sent['temperature']]);
        $this->assertSame(['reply'], array_keys($sent['outputSchema']['properties']));
        $this->assertSame(['findOrder' => true, 'refund' => false], array_column($sent['tools'], 'readOnly', 'name'));
        $this->assertSame(
            ["[Your tool call findOrder({\"order\":1}) returned]\nLost.", 'It is lost.'],
            array_column($request['messages'], 'content'),
        );
    }

    public function testADispatchedAgentKeepsItsStateAndItsHistory(): void
    {
        $chat = Str::random();
        $run = $this->replying([self::calls('findOrder', ['order' => 1234]), self::calls('refund', []), ['reply' => 'Ok']])
            ->dispatch(ShopAgent::for($chat)->about(1234), 'Refund it');

        AgentLoops::approve($run->id, $this->awaitEvent('ApprovalRequested', $run->id)->call->id);

        $this->assertSame(['reply' => 'Ok'], $this->awaitEvent('RunSucceeded', $run->id)->result->data);
        $this->assertStringContainsString('4200', $this->transcript($run->id));
        $this->assertSame([1234], $this->refunds());
        $next = $this->requestOf(fn () => AgentLoops::run(ShopAgent::for($chat), 'Thanks'));
        $this->assertSame(['The customer says: Refund it', '{"reply":"Ok"}'], array_column($next['messages'], 'content'));
    }

    public function testATurnIsRememberedOnceAlthoughAListenerThrew(): void
    {
        $agent = ShopAgent::make();
        $ids = [];
        Event::listen(RunSucceeded::class, function ($event) use (&$ids) {
            throw_if(array_push($ids, $event->result->id) === 1, 'The mail server is down.');
        });

        $this->thrown(\RuntimeException::class, fn () => $this->replying([['reply' => 'Ok']])->run($agent, 'Hi'));
        AgentLoops::resume($ids[0], $agent);

        $this->assertSame([2, 2], [count($ids), count($agent->chatHistory()->getMessages())]);
    }

    public function testAServerOfTheAppsOwnIsNotTakenForTheVendorInItsLabel(): void
    {
        config(['laragent.providers.office' => ['label' => 'openai', 'api_url' => 'http://127.0.0.1:9/v1']]);
        $agent = new class ('chat') extends ShopAgent {
            protected $provider = 'office';
        };

        $this->assertSame('office/gpt-5-mini', $this->requestOf(fn () => AgentLoops::run($agent, 'Hi'))['agent']['model']);
    }

    public function testWhatCannotWorkRemotelyIsRefusedByName(): void
    {
        $agent = new class ('chat') extends ShopAgent {
            protected $apiKey = 'a tenant of its own';
            protected $apiUrl = 'http://127.0.0.1:9/v1';

            protected function beforeToolExecution($tool, $toolCall)
            {
                return false;
            }
        };
        $agent->topP(0.5)->withTool(PhantomTool::create('ask', 'Asks.'));

        $refusal = $this->thrown(UnsupportedAgentException::class, fn () => AgentLoops::run($agent, 'Hi'));

        $this->assertStringContainsString(
            "'PhantomTool', 'beforeToolExecution', 'topP', 'apiKey', 'apiUrl'",
            $refusal->getMessage(),
        );
    }
}
