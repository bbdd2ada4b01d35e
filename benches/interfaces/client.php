<?php

// A booted Laravel app, which does one action for each line that it reads: ["run" | "tools" | "compare", task].

declare(strict_types=1);

use AgentLoops\Facades\AgentLoops;
use AgentLoops\Tests\Support\TestApp;
use AgentLoops\Tool;
use Illuminate\Contracts\Console\Kernel;
use Illuminate\Support\Facades\Event;

require __DIR__ . '/../../clients/laravel/tests/app/autoload.php';

TestApp::create()->make(Kernel::class)->bootstrap();
Event::forget('AgentLoops\Events\*');

$agent = new class () {
    public function instructions(): string
    {
        return 'You look up orders.';
    }

    public function tools(): array
    {
        return [new Tool('lookup', 'Gets an order.', fn (array $arguments): array => $arguments, readOnly: true)];
    }
};

while ($line = fgets(STDIN)) {
    [$action, $task] = json_decode($line);
    $succeeded = match ($action) {
        'run' => AgentLoops::run(null, $task)->succeeded(),
        'tools' => AgentLoops::options(['maxTurns' => 100])->run($agent, $task)->succeeded(),
        'compare' => !AgentLoops::compare($agent, $task, ['react', 'reflect-retry'], judge: true)->hasFailures(),
    };
    echo $succeeded ? "done\n" : "failed\n";
}
