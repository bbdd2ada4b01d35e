<?php

declare(strict_types=1);

namespace AgentLoops\Console;

use AgentLoops\Exceptions\ServiceException;
use AgentLoops\Service\HttpService;
use Illuminate\Console\Command;
use Illuminate\Support\Facades\File;

final class InstallCommand extends Command
{
    private const SECRET = 'AGENT_LOOPS_SIGNING_SECRET';

    protected $signature = 'agent-loops:install {--force : Overwrite config/agent-loops.php}';
    protected $description = 'Publish the configuration, check the service and save its signing secret';

    public function handle(HttpService $service): int
    {
        $this->call('vendor:publish', ['--tag' => 'agent-loops-config', '--force' => $this->option('force')]);

        try {
            $service->loops();
        } catch (ServiceException $exception) {
            $this->error(Text::plain($exception->getMessage()));

            return self::FAILURE;
        }
        $this->info('agent-loops answers at ' . config('agent-loops.url'));

        if (blank(config('agent-loops.signing_secret'))) {
            $this->saveSecret($service);
        }
        $this->line('For dispatch(), it must reach this app at ' . config('agent-loops.callback_url') . ' (APP_URL).');
        $this->line('Next: php artisan agent-loops:compare "Write one launch tweet for our product"');

        return self::SUCCESS;
    }

    private function saveSecret(HttpService $service): void
    {
        try {
            $line = self::SECRET . '=' . $service->signingSecret();
        } catch (ServiceException $exception) {
            $this->warn('dispatch() needs ' . self::SECRET . ': ' . Text::plain($exception->getMessage()));

            return;
        }

        $path = $this->laravel->environmentFilePath();
        $others = preg_replace('/^' . self::SECRET . '=.*\n?/m', '', File::exists($path) ? File::get($path) : '');
        File::put($path, ltrim(rtrim($others, "\r\n") . "\n\n$line\n", "\n"));
        $this->info('Saved ' . self::SECRET . ' in ' . basename($path));
    }
}
