<?php

declare(strict_types=1);

// Debian's build of the framework, then the package as Composer installed it into the test app.
require 'Illuminate/autoload.php';
require 'GuzzleHttp/autoload.php';
require 'Mockery/autoload.php';
$loader = require getenv('TEST_APP') . '/vendor/autoload.php';

$loader->addPsr4('AgentLoops\\Tests\\', dirname(__DIR__));
$loader->addPsr4('App\\Support\\', dirname(__DIR__, 2) . '/examples');
if (getenv('LARAVEL_AI_DIR')) {
    $loader->addPsr4('Laravel\\Ai\\', getenv('LARAVEL_AI_DIR') . '/src');
    require getenv('LARAVEL_AI_DIR') . '/functions.php';
}
if (getenv('LARAGENT_DIR')) {
    $loader->addPsr4('LarAgent\\', getenv('LARAGENT_DIR') . '/src');
}
