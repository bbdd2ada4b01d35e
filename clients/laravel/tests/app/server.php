<?php

declare(strict_types=1);

use AgentLoops\Tests\Support\TestApp;
use Illuminate\Contracts\Http\Kernel;
use Illuminate\Http\Request;

require __DIR__ . '/autoload.php';

// The same server is the service's model, for the tests that give it no fake replies.
if ($_SERVER['REQUEST_URI'] === '/v1/chat/completions') {
    $wantsScore = str_contains(json_encode(Request::capture()->json('response_format')), 'score');
    $content = $wantsScore ? '{"reason": "Fine.", "score": 8}' : "Ship <info>it</info> \e[31mtoday.";
    header('Content-Type: application/json');
    exit(json_encode([
        'choices' => [['index' => 0, 'message' => compact('content'), 'finish_reason' => 'stop']],
        'usage' => ['prompt_tokens' => 1200, 'completion_tokens' => 7],
    ]));
}

$app = TestApp::create();
$app->make(Kernel::class)->handle(Request::capture())->send();
