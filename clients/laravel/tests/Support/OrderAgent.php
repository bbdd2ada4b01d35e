<?php

declare(strict_types=1);

namespace AgentLoops\Tests\Support;

use AgentLoops\Tool;
use Illuminate\Support\Facades\DB;

/** Can be rebuilt only while its order exists, like an agent that holds an Eloquent model. */
final class OrderAgent
{
    public function __construct(private int $order, private string $notes = '')
    {
    }

    public function __serialize(): array
    {
        return [$this->order, $this->notes];
    }

    public function __unserialize(array $data): void
    {
        [$this->order, $this->notes] = $data;
        throw_unless(DB::table('orders')->find($this->order), 'No such order');
    }

    public function instructions()
    {
        return 'You erase orders.';
    }

    public function tools()
    {
        return [new Tool('erase', 'Erases it.', fn () => DB::table('orders')->delete($this->order), requiresApproval: true)];
    }
}
