<?php

declare(strict_types=1);

namespace App\Support;

use AgentLoops\Attributes\UseLoop;
use AgentLoops\Exceptions\ToolException;
use AgentLoops\Tool;
use Illuminate\Support\Facades\DB;

/**
 * Looks up one customer's orders, and refunds one after a person approves.
 * Its tables are orders (id, customer_id, cents) and refunds (order_id, cents).
 */
#[UseLoop('react')]
final class SupportAgent
{
    private const ORDER = [
        'type' => 'object',
        'properties' => ['order' => ['type' => 'integer']],
        'required' => ['order'],
    ];

    public function __construct(private readonly int $customerId)
    {
    }

    public function instructions(): string
    {
        return 'You help customers with their orders. Look an order up before you refund it.';
    }

    /** @return list<Tool> */
    public function tools(): array
    {
        return [
            new Tool('lookup_order', 'Get an order by its number.', $this->order(...), self::ORDER, readOnly: true),
            new Tool('refund_order', 'Refund an order.', $this->refund(...), self::ORDER, requiresApproval: true),
        ];
    }

    /** @param array{order: int} $arguments */
    private function order(array $arguments): object
    {
        return DB::table('orders')->where('customer_id', $this->customerId)->find($arguments['order'])
            ?? throw new ToolException('This customer has no such order.');
    }

    /** @param array{order: int} $arguments */
    private function refund(array $arguments): string
    {
        $order = $this->order($arguments);
        if (DB::table('refunds')->where('order_id', $order->id)->exists()) {
            throw new ToolException('This order has been refunded already.');
        }
        DB::table('refunds')->insert(['order_id' => $order->id, 'cents' => $order->cents]);

        return "Refunded $order->cents cents.";
    }
}
