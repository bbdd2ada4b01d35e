<?php

declare(strict_types=1);

namespace AgentLoops\Events;

use AgentLoops\ComparisonReport;

/** A comparison has its report. */
final class ComparisonFinished
{
    public function __construct(public readonly ComparisonReport $report)
    {
    }
}
