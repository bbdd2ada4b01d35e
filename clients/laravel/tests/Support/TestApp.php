<?php

declare(strict_types=1);

namespace AgentLoops\Tests\Support;

use Illuminate\Contracts\Console\Kernel as ConsoleKernel;
use Illuminate\Contracts\Debug\ExceptionHandler;
use Illuminate\Contracts\Http\Kernel as HttpKernel;
use Illuminate\Foundation;
use Illuminate\Support\Facades\DB;
use Illuminate\Support\Facades\Event;

/** A real Laravel app, which finds the package by auto-discovery. Tests, artisan and the web server share its files. */
final class TestApp
{
    public static function create(): Foundation\Application
    {
        $app = new Foundation\Application(getenv('TEST_APP'));
        if (method_exists($app, 'dontMergeFrameworkConfiguration')) {
            $app->dontMergeFrameworkConfiguration();
        }
        $app->singleton(ConsoleKernel::class, Foundation\Console\Kernel::class);
        $app->singleton(HttpKernel::class, Foundation\Http\Kernel::class);
        $app->singleton(ExceptionHandler::class, Foundation\Exceptions\Handler::class);
        $app->afterBootstrapping(Foundation\Bootstrap\LoadConfiguration::class, self::configure(...));
        $app->booted(function () use ($app) {
            $app->make(HttpKernel::class)->pushMiddleware(Foundation\Http\Middleware\TrimStrings::class)
                ->pushMiddleware(Foundation\Http\Middleware\ConvertEmptyStringsToNull::class);
            Event::listen('AgentLoops\Events\*', fn ($name, $payload) => self::note($name, $payload[0]));
        });

        return $app;
    }

    private static function note(string $name, object $event): void
    {
        DB::table('events')->insert([
            'name' => class_basename($name),
            'subject' => ($event->result ?? $event->report)->id,
            'event' => base64_encode(serialize($event)),
        ]);
    }

    private static function configure(Foundation\Application $app): void
    {
        $storage = $app->storagePath();
        $app['config']->set([
            'cache' => ['default' => 'file', 'stores' => ['file' => ['driver' => 'file', 'path' => "$storage/cache"]]],
            'database' => ['default' => 'sqlite', 'connections' => [
                'sqlite' => ['driver' => 'sqlite', 'database' => "$storage/app.sqlite", 'synchronous' => 'off'],
            ]],
            'logging' => ['default' => 'log', 'channels' => ['log' => ['driver' => 'single', 'path' => "$storage/log"]]],
            'session' => ['driver' => 'array', 'lifetime' => 1, 'cookie' => 's', 'path' => '/', 'domain' => null],
            'view' => ['paths' => [], 'compiled' => $storage],
            'laragent.providers.default' => ['label' => 'openai'],
        ]);
    }
}
