<?php

declare(strict_types=1);

use AgentLoops\Tests\Support\TestApp;
use Illuminate\Contracts\Console\Kernel;
use Symfony\Component\Console\Input\ArgvInput;
use Symfony\Component\Console\Output\ConsoleOutput;

require __DIR__ . '/autoload.php';

exit(TestApp::create()->make(Kernel::class)->handle(new ArgvInput(), new ConsoleOutput()));
