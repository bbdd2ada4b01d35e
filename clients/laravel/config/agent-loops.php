<?php

declare(strict_types=1);

$number = fn (mixed $value): mixed => is_numeric($value) ? $value + 0 : ($value ?: null);

return [
    'url' => env('AGENT_LOOPS_URL') ?: 'http://127.0.0.1:8080',
    'api_key' => env('AGENT_LOOPS_API_KEY'),

    // The loop used when neither the call nor the agent names one.
    'default' => env('AGENT_LOOPS_DEFAULT') ?: 'react',

    // "provider/model" for agents that name neither. Null leaves it to the agent's SDK, then to the service.
    'model' => env('AGENT_LOOPS_MODEL') ?: null,

    // Your app's name for a provider => the service's, where they differ.
    'providers' => [
        'claude' => 'anthropic',
        'openai_responses' => 'openai',
    ],

    // Each loop's options. Null leaves one to the service.
    'options' => [
        'plan-execute' => [
            'maxSteps' => $number(env('AGENT_LOOPS_MAX_STEPS')),
            'onPlanningFailure' => env('AGENT_LOOPS_ON_PLANNING_FAILURE') ?: null,
        ],
        'reflect-retry' => [
            'maxRetries' => $number(env('AGENT_LOOPS_MAX_RETRIES')),
        ],
    ],

    // Seconds that run() and compare() wait before they throw. The work goes on in the service.
    'wait' => 900,

    // What dispatch() needs: how the service reaches this app, and the secret that it signs with.
    'callback_url' => env('AGENT_LOOPS_CALLBACK_URL') ?: env('APP_URL'),
    'callback_path' => 'agent-loops',
    'signing_secret' => env('AGENT_LOOPS_SIGNING_SECRET'),

    // Seconds that the service waits for a tool of a dispatched run.
    'tool_timeout' => 60,

    // Remembers which calls and events are done. Every server of the app must share it. Null is the default store.
    'cache_store' => env('AGENT_LOOPS_CACHE_STORE') ?: null,
];
