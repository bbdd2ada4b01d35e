<?php

declare(strict_types=1);

namespace AgentLoops\Console;

use AgentLoops\Exceptions\AgentLoopsException;
use AgentLoops\Service\Services;
use Illuminate\Console\Command;

final class ListCommand extends Command
{
    protected $signature = 'agent-loops:list';
    protected $description = 'List the loops that the service offers';

    public function handle(): int
    {
        try {
            $loops = Services::current()->loops();
        } catch (AgentLoopsException $exception) {
            $this->error(Text::plain($exception->getMessage()));

            return self::FAILURE;
        }

        $this->table(['Loop', 'What it does'], array_map(fn (array $loop): array => [
            $loop['name'] . ($loop['name'] === config('agent-loops.default') ? ' (default)' : ''),
            Text::plain(wordwrap($loop['description'] ?? '', 80)),
        ], $loops));

        return self::SUCCESS;
    }
}
