<?php

declare(strict_types=1);

namespace AgentLoops\Tests\Support;

use AgentLoops\Facades\AgentLoops;
use AgentLoops\PendingRun;
use Illuminate\Contracts\Console\Kernel;
use Illuminate\Support\Facades\DB;
use Illuminate\Support\Facades\Http;

abstract class TestCase extends \Illuminate\Foundation\Testing\TestCase
{
    public function createApplication()
    {
        $app = TestApp::create();
        $app->make(Kernel::class)->bootstrap();
        DB::unprepared('
            create table if not exists orders (id integer primary key, customer_id integer, cents integer);
            create table if not exists refunds (order_id integer, cents integer);
            create table if not exists events (name text, subject text, event text);
            delete from refunds;
            replace into orders values (1234, 7, 4200), (1235, 7, 900), (99, 8, 100);
        ');

        return $app;
    }

    protected function tearDown(): void
    {
        // Laravel 10 leaves its handlers installed, which PHPUnit 11 reports.
        $leavesHandlers = str_starts_with($this->app->version(), '10.');
        parent::tearDown();
        if ($leavesHandlers) {
            restore_error_handler();
            restore_exception_handler();
        }
    }

    /** The real service, with these replies in place of a model. */
    protected function replying(array $agent, array ...$otherRoles): PendingRun
    {
        return AgentLoops::with(['fake' => ['agent' => $agent, ...$otherRoles]]);
    }

    protected static function calls(string $tool, array ...$argumentLists): array
    {
        return ['toolCalls' => array_map(fn ($arguments) => ['name' => $tool, 'arguments' => $arguments], $argumentLists)];
    }

    protected function service(string $method, string $path, array $body = []): array
    {
        $request = Http::withToken(config('agent-loops.api_key'))->baseUrl(config('agent-loops.url'))->throw();

        return $request->$method($path, $body)->json();
    }

    /** Everything that the run sent to its model and its tools. */
    protected function transcript(string $runId): string
    {
        return json_encode($this->service('get', "runs/$runId/calls"));
    }

    protected function refunds(): array
    {
        return DB::table('refunds')->pluck('order_id')->all();
    }

    protected function events(string $name, string $subject): array
    {
        return DB::table('events')->where(compact('name', 'subject'))->pluck('event')
            ->map(fn ($event) => unserialize(base64_decode($event)))->all();
    }

    /** An event that a webhook will fire in the web server's process. */
    protected function awaitEvent(string $name, string $subject): object
    {
        return retry(1200, fn () => $this->events($name, $subject)[0] ?? $this->fail("No $name came."), 50);
    }

    protected function thrown(string $class, callable $action): \Throwable
    {
        try {
            $action();
        } catch (\Throwable $thrown) {
            $thrown instanceof $class || throw $thrown;
            $this->addToAssertionCount(1);

            return $thrown;
        }
        $this->fail("No $class was thrown.");
    }

    /** The request that `$submit` makes, which goes nowhere. */
    protected function requestOf(callable $submit): array
    {
        AgentLoops::fake();
        $submit();
        AgentLoops::assertRan(function ($request) use (&$last) {
            return $last = $request;
        });

        return json_decode(json_encode($last), true);
    }
}
