<?php

declare(strict_types=1);

namespace AgentLoops\Console;

use Symfony\Component\Console\Formatter\OutputFormatter;

/** @internal */
final class Text
{
    /** A model's text must not style or steer the terminal. */
    public static function plain(string $text): string
    {
        return OutputFormatter::escape((string) preg_replace('/[^\P{Cc}\n\t]/u', '', $text));
    }
}
