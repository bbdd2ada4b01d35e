<?php

declare(strict_types=1);

namespace AgentLoops\Tests\Feature;

use AgentLoops\Tests\Support\TestCase;
use AgentLoops\Tests\Support\Writer;
use Symfony\Component\Process\Process;

final class CommandsTest extends TestCase
{
    public function testInstallSavesTheSecretOnceAndKeepsTheAppsOwnFiles(): void
    {
        $secret = config('agent-loops.signing_secret');
        file_put_contents(base_path('.env'), "A=1\nAGENT_LOOPS_SIGNING_SECRET=\nB=2");
        file_put_contents(config_path('agent-loops.php'), '<?php return []; // mine');

        $this->command(0, 'install');
        $this->assertStringEndsWith('// mine', file_get_contents(config_path('agent-loops.php')));
        $this->command(0, 'install', '--force');

        $this->assertSame("A=1\nB=2\n\nAGENT_LOOPS_SIGNING_SECRET=$secret\n", file_get_contents(base_path('.env')));
        $this->assertFileEquals(__DIR__ . '/../../config/agent-loops.php', config_path('agent-loops.php'));
    }

    public function testListMarksTheDefault(): void
    {
        $this->assertMatchesRegularExpression('/react \(default\).*self-refine/s', $this->command(0, 'list')->getOutput());
    }

    public function testCompareShowsAnswersAsPlainText(): void
    {
        $output = $this->command(0, 'compare', 'Tweet', '--loops=react', '--judge', '--agent=' . Writer::class)
            ->getOutput();

        $this->assertMatchesRegularExpression('/react +\| 1 +\| 1,200 +\| 7 +\| \$0.00031 .*\| 8 /', $output);
        $this->assertStringContainsString('Ship <info>it</info> [31mtoday.', $output);
        $this->assertStringContainsString('Best: react', $output);
    }

    public function testCompareWithJsonPrintsOnlyTheReport(): void
    {
        $report = json_decode($this->command(0, 'compare', 'Tweet', '--loops=react', '--json')->getOutput());

        $this->assertSame('react', $report->summary->cheapest);
        $this->assertSame("Ship <info>it</info> \e[31mtoday.", $report->results->react->output);
        $this->assertEquals(new \stdClass(), $report->failures);
    }

    public function testCompareExitsWithOneOnAFailure(): void
    {
        // The test model writes no plan.
        $failed = $this->command(1, 'compare', 'Tweet', '--loops=react, plan-execute');
        $this->assertStringContainsString('plan-execute failed', $failed->getOutput());

        $misspelt = $this->command(1, 'compare', 'Tweet', '--loops=raect', '--json');
        $this->assertSame('', $misspelt->getOutput());
        $this->assertStringContainsString('`react`', $misspelt->getErrorOutput());
    }

    private function command(int $exitCode, string $name, string ...$arguments): Process
    {
        $artisan = [PHP_BINARY, '-d', 'include_path=' . get_include_path(), __DIR__ . '/../app/artisan.php'];
        $process = new Process([...$artisan, "agent-loops:$name", ...$arguments], timeout: 120, env: [
            'AGENT_LOOPS_SIGNING_SECRET' => false,
            'AGENT_LOOPS_ON_PLANNING_FAILURE' => 'throw',
        ]);
        $this->assertSame($exitCode, $process->run(), $process->getOutput() . $process->getErrorOutput());

        return $process;
    }
}
