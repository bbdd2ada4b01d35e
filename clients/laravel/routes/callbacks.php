<?php

declare(strict_types=1);

use AgentLoops\Http\ToolController;
use AgentLoops\Http\VerifySignature;
use AgentLoops\Http\WebhookController;
use Illuminate\Support\Facades\Route;

// Outside the "web" group: the signature stands in for a session and a CSRF token.
Route::prefix(config('agent-loops.callback_path'))->middleware(VerifySignature::class)->group(function (): void {
    Route::post('tools', ToolController::class)->name('agent-loops.tools');
    Route::post('webhook', WebhookController::class)->name('agent-loops.webhook');
});
