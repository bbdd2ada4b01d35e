<?php

declare(strict_types=1);

namespace AgentLoops\Http;

use Closure;
use Illuminate\Http\Request;
use Illuminate\Support\Str;

/** Admits only requests that the service signed, as Standard Webhooks specifies. Usable on your own routes. */
final class VerifySignature
{
    private const TOLERANCE_SECONDS = 300;

    public function handle(Request $request, Closure $next): mixed
    {
        return self::isSigned($request)
            ? $next($request)
            : response()->json(['error' => 'The signature is wrong or stale. Check AGENT_LOOPS_SIGNING_SECRET.'], 401);
    }

    private static function isSigned(Request $request): bool
    {
        $key = base64_decode(Str::after((string) config('agent-loops.signing_secret'), 'whsec_'), strict: true);
        $timestamp = (string) $request->header('webhook-timestamp');
        if (!$key || abs(time() - (int) $timestamp) > self::TOLERANCE_SECONDS) {
            return false;
        }

        $signed = "{$request->header('webhook-id')}.$timestamp.{$request->getContent()}";
        $expected = 'v1,' . base64_encode(hash_hmac('sha256', $signed, $key, binary: true));

        return collect(explode(' ', (string) $request->header('webhook-signature')))
            ->contains(fn (string $signature): bool => hash_equals($expected, $signature));
    }
}
