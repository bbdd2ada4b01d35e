<?php

declare(strict_types=1);

namespace AgentLoops;

use AgentLoops\Service\HttpService;
use AgentLoops\Testing\FakeService;
use Illuminate\Support\ServiceProvider;

final class AgentLoopsServiceProvider extends ServiceProvider
{
    private const CONFIG = __DIR__ . '/../config/agent-loops.php';

    public function register(): void
    {
        $this->mergeConfigFrom(self::CONFIG, 'agent-loops');
        $this->app->singleton(HttpService::class);
        $this->app->singleton(FakeService::class);
    }

    public function boot(): void
    {
        $this->loadRoutesFrom(__DIR__ . '/../routes/callbacks.php');

        if ($this->app->runningInConsole()) {
            $this->publishes([self::CONFIG => $this->app->configPath('agent-loops.php')], 'agent-loops-config');
            $this->commands([Console\CompareCommand::class, Console\InstallCommand::class, Console\ListCommand::class]);
        }
    }
}
