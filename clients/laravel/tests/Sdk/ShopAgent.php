<?php

declare(strict_types=1);

namespace AgentLoops\Tests\Sdk;

use AgentLoops\Attributes\NoSideEffects;
use AgentLoops\Attributes\RequiresApproval;
use Illuminate\Support\Facades\DB;
use LarAgent\Agent;
use LarAgent\Attributes\Tool;

class ShopAgent extends Agent
{
    protected $model = 'gpt-5-mini';
    protected $temperature = 0.3;
    protected $history = 'cache';
    protected $responseSchema = [
        'name' => 'reply',
        'schema' => ['type' => 'object', 'properties' => ['reply' => ['type' => 'string']]],
    ];
    private int $order = 0;

    public function about(int $order): static
    {
        $this->order = $order;

        return $this;
    }

    public function instructions()
    {
        return 'You refund orders.';
    }

    public function prompt(string $message)
    {
        return "The customer says: $message";
    }

    #[Tool('Finds an order.'), NoSideEffects]
    public function findOrder(int $order): array
    {
        return ['cents' => DB::table('orders')->find($order)->cents];
    }

    #[Tool('Refunds the order.'), RequiresApproval]
    public function refund(): bool
    {
        return DB::table('refunds')->insert(['order_id' => $this->order]);
    }

    /** The test app has neither LarAgent's provider clients nor its MCP client, and needs neither. */
    protected function initDriver($config): void
    {
    }

    protected function initMcpClient()
    {
    }
}
