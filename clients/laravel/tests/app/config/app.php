<?php

declare(strict_types=1);

return [
    'env' => env('APP_ENV', 'production'),
    'key' => 'base64:' . base64_encode(str_repeat('k', 32)),
    'cipher' => 'AES-256-CBC',
    'locale' => 'en',
    'fallback_locale' => 'en',
    'providers' => Illuminate\Support\ServiceProvider::defaultProviders()->toArray(),
];
