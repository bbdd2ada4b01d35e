<?php

declare(strict_types=1);

namespace AgentLoops\Console;

use AgentLoops\ComparisonReport;
use AgentLoops\Exceptions\AgentLoopsException;
use AgentLoops\LoopResult;
use AgentLoops\PendingRun;
use Illuminate\Console\Command;
use Illuminate\Support\Str;
use Symfony\Component\Console\Output\OutputInterface;

final class CompareCommand extends Command
{
    private const PREVIEW_CHARACTERS = 200;

    protected $signature = 'agent-loops:compare
        {task : What the agent should do}
        {--loops= : Loop names, separated by commas (default: react, plan-execute, reflect-retry)}
        {--agent= : An agent class, or the name of a stored agent (default: a general assistant)}
        {--judge : Have a model score each answer from 1 to 10}
        {--read-only=* : A tool that changes nothing, and so may run}
        {--mock=* : TOOL=OUTPUT, what a tool returns instead of running}
        {--full : Print whole answers}
        {--json : Print only the report, as JSON}';

    protected $description = 'Run one task through several loops and compare them';

    public function handle(PendingRun $pending): int
    {
        $loops = preg_split('/[\s,]+/', (string) $this->option('loops'), flags: PREG_SPLIT_NO_EMPTY);
        $mocks = collect($this->option('mock'))
            ->mapWithKeys(fn (string $mock): array => [Str::before($mock, '=') => Str::after($mock, '=')]);

        try {
            $report = $pending->readOnly(...$this->option('read-only'))->mockTools($mocks->all())
                ->compare($this->option('agent'), $this->argument('task'), $loops, $this->option('judge'));
        } catch (AgentLoopsException $exception) {
            $this->output->getErrorStyle()->writeln('<error>' . Text::plain($exception->getMessage()) . '</error>');

            return self::FAILURE;
        }

        if ($this->option('json')) {
            $json = json_encode($report, JSON_PRETTY_PRINT | JSON_UNESCAPED_SLASHES | JSON_THROW_ON_ERROR);
            $this->output->writeln($json, OutputInterface::OUTPUT_RAW);
        } else {
            $this->show($report);
        }

        return $report->hasFailures() ? self::FAILURE : self::SUCCESS;
    }

    private function show(ComparisonReport $report): void
    {
        $rows = collect($report->results)->map(fn (LoopResult $result, string $name): array => [
            $name . ($result->approved() ? '' : ' (not approved)') . ($result->fellBack() ? ' (fell back)' : ''),
            count($result->steps),
            number_format($result->inputTokens),
            number_format($result->outputTokens),
            $result->cost === null ? 'no price' : sprintf('$%.5f', $result->cost),
            sprintf('%.1fs', $result->durationMs / 1000),
            $report->scores[$name]['score'] ?? '-',
        ]);
        $this->table(['Loop', 'Steps', 'Tokens in', 'Tokens out', 'Cost', 'Time', 'Score'], $rows->values()->all());

        foreach ($report->results as $name => $result) {
            $output = (string) $result->output;
            $this->line("\n<info>$name</info>");
            $this->line(Text::plain($this->option('full') ? $output : Str::limit($output, self::PREVIEW_CHARACTERS)));
        }
        $this->newLine();
        foreach (array_filter($report->toArray()['summary'], is_string(...)) as $title => $name) {
            $this->line(ucfirst($title) . ": <info>$name</info>");
        }
        foreach ($report->toArray()['notes'] ?? [] as $note) {
            $this->comment(Text::plain($note));
        }
        foreach (array_filter([...$report->failures, 'The judge' => $report->judgeFailure]) as $name => $failure) {
            $this->error("$name failed: " . Text::plain($failure));
        }
    }
}
