<?php

declare(strict_types=1);

namespace AgentLoops\Tests\Sdk;

use AgentLoops\Attributes\NoSideEffects;
use AgentLoops\Attributes\RequiresApproval;
use AgentLoops\Exceptions\UnsupportedAgentException;
use AgentLoops\Facades\AgentLoops;
use AgentLoops\Tests\Support\TestCase;
use Illuminate\Contracts\JsonSchema\JsonSchema;
use Illuminate\Support\Facades\Http;
use Laravel\Ai\AiServiceProvider;
use Laravel\Ai\Attributes;
use Laravel\Ai\Concerns\RemembersConversations;
use Laravel\Ai\Contracts;
use Laravel\Ai\Enums\Lab;
use Laravel\Ai\Messages;
use Laravel\Ai\Promptable;
use Laravel\Ai\Providers\Tools\WebSearch;
use Laravel\Ai\Responses\Data;
use Laravel\Ai\Tools\Request;

/** Runs on the SDK's own source, in the folder that LARAVEL_AI_DIR names. */
final class LaravelAiTest extends TestCase
{
    protected function setUp(): void
    {
        parent::setUp();
        $this->app->register(AiServiceProvider::class);
    }

    public function testEverythingThatTheAgentDeclaresIsSent(): void
    {
        $request = $this->requestOf(fn () => AgentLoops::run(new Refunder(), 'Refund it'));

        $order = ['order' => ['type' => 'integer']];
        $this->assertEquals([
            'instructions' => 'You refund orders.',
            'model' => 'openai/gpt-5-mini',
            'temperature' => 0.3,
            'maxTokens' => 500,
            'outputSchema' => self::objectOf(['reply' => ['type' => 'string']]),
            'tools' => [
                ['name' => 'FindOrder', 'description' => 'Acts.', 'parameters' => self::objectOf($order), 'readOnly' => true],
                ['name' => 'refund', 'description' => 'Acts.', 'parameters' => self::objectOf($order), 'readOnly' => false],
            ],
        ], $request['agent']);
        $this->assertSame([['maxTurns' => 4], ['timeoutSeconds' => 120]], [$request['options'], $request['limits']]);
        $this->assertSame([
            ['role' => 'user', 'content' => 'Where is 1234?'],
            ['role' => 'user', 'content' => "[Your tool call FindOrder({\"order\":1234}) returned]\nLost."],
            ['role' => 'assistant', 'content' => 'It is lost.'],
        ], $request['messages']);
    }

    public function testModelsAreThoseThatTheSdkWouldTry(): void
    {
        config([
            'ai.default' => 'anthropic',
            'ai.providers.anthropic.models.text' => ['default' => 'usual', 'cheapest' => 'small'],
        ]);
        $failover = new #[Attributes\Provider(['openai' => 'first', Lab::Anthropic])] class () extends Bare {
        };
        $cheapest = new #[Attributes\UseCheapestModel] class () extends Bare {
        };
        $method = new #[Attributes\Model('ignored')] class () extends Bare {
            protected function model()
            {
                return 'chosen';
            }
        };
        $models = function ($agent) {
            $sent = $this->requestOf(fn () => AgentLoops::run($agent, 'Hi'))['agent'];

            return [$sent['model'], ...$sent['fallbackModels'] ?? []];
        };

        $this->assertSame(['anthropic/usual'], $models(new Bare()));
        $this->assertSame(['openai/first', 'anthropic/usual'], $models($failover));
        $this->assertSame(['anthropic/small'], $models($cheapest));
        $this->assertSame(['anthropic/chosen'], $models($method));
        config(['agent-loops.model' => 'local/llama']);
        $this->assertSame(['local/llama'], $models(new Bare()));
    }

    public function testToolsApprovalsAndStructuredOutputWorkInEveryLoop(): void
    {
        $order = ['order' => 1234];
        $run = $this->replying(
            [self::calls('FindOrder', $order), self::calls('refund', $order), ['reply' => 'Refunded.']],
            planner: [['steps' => ['Refund']]],
            reviewer: [['feedback' => 'Good.', 'approved' => true]],
        );
        foreach (['react', 'plan-execute', 'reflect-retry'] as $loop) {
            $call = $run->using($loop)->run(new Refunder(), 'Refund it')->approvals()[0];

            $this->assertSame('Order 1234 is large.', $call->reason);
            $this->assertSame(['reply' => 'Refunded.'], AgentLoops::approve($call->runId, $call->id)->data);
        }
        $this->assertSame([1234, 1234, 1234], $this->refunds());
    }

    public function testAnApprovalAttributeCountsOnHandleAndOnAParent(): void
    {
        $inheriting = new class () extends GuardedRefund {
            public function handle(Request $request): string
            {
                return 'Refunded.';
            }
        };
        foreach ([new GuardedRefund(), $inheriting] as $tool) {
            $run = $this->replying([self::calls('refund', ['order' => 5])]);

            $this->assertTrue($run->run(\Laravel\Ai\agent('You refund.', tools: [$tool]), 'Refund it')->waiting());
        }
    }

    public function testADispatchedAgentIsRebuiltInTheWebServer(): void
    {
        $agent = \Laravel\Ai\agent('You refund orders.', tools: [new SdkRefund()]);
        $run = $this->replying([self::calls('refund', ['order' => 1234]), 'Refunded.'])->dispatch($agent, 'Refund it');

        AgentLoops::approve($run->id, $this->awaitEvent('ApprovalRequested', $run->id)->call->id);

        $this->awaitEvent('RunSucceeded', $run->id);
        $this->assertSame([1234], $this->refunds());
    }

    public function testWhatCannotWorkRemotelyIsRefusedByName(): void
    {
        $agent = new class () extends Bare implements Contracts\HasMiddleware, Contracts\HasTools {
            use RemembersConversations;

            public function middleware(): array
            {
                return [fn ($prompt, $next) => $next($prompt)];
            }

            public function tools(): iterable
            {
                yield new WebSearch();
            }
        };
        $agent->forUser((object) ['id' => 1]);
        $features = ['WebSearch', 'HasMiddleware', 'RemembersConversations'];

        $refusal = $this->thrown(UnsupportedAgentException::class, fn () => AgentLoops::run($agent, 'Hi'));

        $this->assertStringContainsString(implode("', '", $features), $refusal->getMessage());
        $this->assertSame('Hi', $this->replying(['Hi'])->ignoring(...$features)->run($agent, 'Hi')->output);
    }

    public function testAnAgentFakedThroughTheSdkReachesNoService(): void
    {
        Http::preventStrayRequests();
        Bare::fake(['One', 'Two', 'Three', 'Four']);

        $this->assertSame('One', AgentLoops::run(new Bare(), 'Greet')->output);
        $this->assertSame('Two', AgentLoops::using('reflect-retry')->dispatch(new Bare(), 'Greet')->output);
        $this->assertSame('Three', AgentLoops::refine('Greet', 'Be brief', new Bare())->output);
        $this->assertSame('Four', AgentLoops::compare(new Bare(), 'Greet', ['react'], true)->results['react']->output);
        Bare::assertPrompted('Greet');
    }

    private static function objectOf(array $properties): array
    {
        $required = array_keys($properties);

        return ['type' => 'object', 'additionalProperties' => false] + compact('properties', 'required');
    }
}

class Bare implements Contracts\Agent
{
    use Promptable;

    public function instructions(): string
    {
        return 'You refund orders.';
    }
}

#[Attributes\Provider(Lab::OpenAI), Attributes\Model('gpt-5-mini'), Attributes\Temperature(0.3)]
#[Attributes\MaxTokens(500), Attributes\MaxSteps(4), Attributes\Timeout(120)]
final class Refunder extends Bare implements Contracts\Conversational, Contracts\HasStructuredOutput, Contracts\HasTools
{
    public function messages(): iterable
    {
        return [
            ['role' => 'user', 'content' => 'Where is 1234?'],
            new Messages\AssistantMessage('', collect([new Data\ToolCall('c1', 'FindOrder', ['order' => 1234])])),
            new Messages\ToolResultMessage(collect([new Data\ToolResult('c1', 'FindOrder', [], 'Lost.')])),
            new Messages\AssistantMessage('It is lost.'),
        ];
    }

    public function tools(): iterable
    {
        return [new FindOrder(), new SdkRefund()];
    }

    public function schema(JsonSchema $schema): array
    {
        return ['reply' => $schema->string()->required()];
    }
}

class GuardedRefund extends SdkRefund
{
    #[RequiresApproval]
    public function handle(Request $request): string
    {
        return parent::handle($request);
    }
}

#[NoSideEffects]
final class FindOrder extends SdkRefund
{
    public function name(): string
    {
        return 'FindOrder';
    }

    public function shouldRequestApproval(Request $request): ?object
    {
        return null;
    }

    public function handle(Request $request): string
    {
        return 'Lost.';
    }
}
