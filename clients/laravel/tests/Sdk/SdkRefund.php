<?php

declare(strict_types=1);

namespace AgentLoops\Tests\Sdk;

use Illuminate\Contracts\JsonSchema\JsonSchema;
use Illuminate\Support\Facades\DB;
use Laravel\Ai\Contracts\Tool;
use Laravel\Ai\Tools\Request;

class SdkRefund implements Tool
{
    public function name(): string
    {
        return 'refund';
    }

    public function description(): string
    {
        return 'Acts.';
    }

    public function schema(JsonSchema $schema): array
    {
        return ['order' => $schema->integer()->required()];
    }

    /** The shape of the SDK's Approvable, which its early versions lack. */
    public function shouldRequestApproval(Request $request): ?object
    {
        return $request['order'] > 1000 ? (object) ['reason' => "Order {$request['order']} is large."] : null;
    }

    public function handle(Request $request): string
    {
        DB::table('refunds')->insert(['order_id' => $request->integer('order')]);

        return 'Refunded.';
    }
}
