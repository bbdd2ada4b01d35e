<?php

declare(strict_types=1);

namespace AgentLoops\Tests\Support;

use AgentLoops\Tool;
use Illuminate\Support\Facades\DB;

final class Toolbox
{
    public function instructions()
    {
        return 'You use tools.';
    }

    public function tools()
    {
        $refund = fn ($arguments) => DB::table('refunds')->insert(['order_id' => $arguments['order']]);

        return [
            new Tool('echo', 'Repeats.', fn ($arguments) => $arguments, readOnly: true),
            new Tool('refund', 'Asks above 1000.', $refund, requiresApproval: fn ($arguments) => (
                $arguments['order'] > 1000 ? 'A large order.' : false
            )),
            new Tool('slow_refund', 'Takes a while.', fn ($arguments) => [usleep(300_000), $refund($arguments)]),
            new Tool('crash', 'Throws.', fn () => throw new \LogicException('password=hunter2')),
        ];
    }
}
