<?php

declare(strict_types=1);

namespace AgentLoops\Service;

use AgentLoops\Exceptions\ServiceException;
use AgentLoops\Runs\Submission;
use Closure;
use GuzzleHttp\Utils;
use Illuminate\Http\Client\ConnectionException;
use Illuminate\Http\Client\RequestException;
use Illuminate\Support\Facades\Http;
use Throwable;

/** @internal Every request here is safe to send again, so each is retried. */
final class HttpService implements Service
{
    /** Under the 30 seconds after which many proxies close a silent connection. */
    private const WAIT_SECONDS = 25;
    private const ATTEMPTS = 6;
    private const LONGEST_PAUSE_SECONDS = 6;

    /** Shared between requests, which keeps the connection open. */
    private ?Closure $transport = null;

    public function submit(Submission $submission, array $request): array
    {
        return $this->send('POST', 'runs', self::waiting(!$submission->dispatched), $request, $submission->key);
    }

    public function run(string $id, bool $wait = false): array
    {
        return $this->send('GET', 'runs/' . rawurlencode($id), self::waiting($wait));
    }

    public function resume(string $id, array $answers, bool $wait = false): array
    {
        return $this->send('POST', 'runs/' . rawurlencode($id) . '/resume', self::waiting($wait), compact('answers'));
    }

    public function cancel(string $id): array
    {
        return $this->send('POST', 'runs/' . rawurlencode($id) . '/cancel');
    }

    public function submitComparison(Submission $submission, array $request): array
    {
        return $this->send('POST', 'comparisons', body: $request, key: $submission->key);
    }

    public function comparison(string $id, bool $wait): array
    {
        return $this->send('GET', 'comparisons/' . rawurlencode($id), self::waiting($wait));
    }

    public function waitingRuns(string $comparisonId): array
    {
        return $this->send('GET', 'runs', ['comparisonId' => $comparisonId, 'status' => 'waiting'])['items'];
    }

    public function storedAgent(string $name): array
    {
        return $this->send('GET', 'agents/' . rawurlencode($name));
    }

    public function loops(): array
    {
        return $this->send('GET', 'loops')['items'];
    }

    public function signingSecret(): string
    {
        return $this->send('GET', 'signing-secret')['secret'];
    }

    private static function waiting(bool $wait): array
    {
        return $wait ? ['wait' => min(self::WAIT_SECONDS, config('agent-loops.wait'))] : [];
    }

    private function send(
        string $method,
        string $path,
        array $query = [],
        ?array $body = null,
        ?string $key = null,
    ): array {
        $url = config('agent-loops.url');
        $token = config('agent-loops.api_key');
        $request = Http::baseUrl($url)
            ->setHandler($this->transport ??= Utils::chooseHandler()(...))
            ->acceptJson()
            ->withHeaders(array_filter(['Authorization' => $token ? "Bearer $token" : null, 'Idempotency-Key' => $key]))
            ->timeout(self::WAIT_SECONDS + 15)
            ->retry(self::ATTEMPTS, fn (int $attempt): int => 100 * 2 ** $attempt, self::isPassing(...), throw: false);

        try {
            $response = $request->send($method, $path, array_filter(['query' => $query, 'json' => $body]));
        } catch (ConnectionException $exception) {
            throw ServiceException::unreachable($url, $exception);
        }

        return $response->successful() && is_array($response->json())
            ? $response->json()
            : throw ServiceException::from($url, $response);
    }

    private static function isPassing(?Throwable $failure): bool
    {
        if (!$failure instanceof RequestException) {
            return $failure instanceof ConnectionException;
        }

        // A spending cap is also a 429, but one that lasts for days.
        return in_array($failure->response->status(), [429, 502, 503, 504], true)
            && (int) $failure->response->header('Retry-After') <= self::LONGEST_PAUSE_SECONDS;
    }
}
