openapi: 3.1.0
info:
  title: agent-loops
  description: Runs AI agents through a choice of thinking loops, durably, and shows which loop is worth its cost.
  license:
    name: MIT
    identifier: MIT
  version: 0.1.0
paths:
  /agents:
    get:
      tags:
      - Agents
      summary: List stored agents
      operationId: list_agents
      parameters:
      - name: limit
        in: query
        description: Items in a page. Default 50, at most 500.
        required: false
        schema:
          type: integer
          minimum: 1
      - name: cursor
        in: query
        description: The `nextCursor` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: The latest version of each, by name.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_StoredAgent'
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /agents/{name}:
    get:
      tags:
      - Agents
      summary: Get a stored agent
      operationId: get_agent
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
      - name: version
        in: query
        description: 'Default: the latest.'
        required: false
        schema:
          type: integer
          format: int32
      responses:
        '200':
          description: The agent, without header values.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/StoredAgent'
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    put:
      tags:
      - Agents
      summary: Store an agent
      description: Each change is a new version. Runs keep the version that they started with. Needs an admin key.
      operationId: put_agent
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Agent'
        required: true
      responses:
        '200':
          description: Its latest version.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/StoredAgent'
        '201':
          description: The agent is new.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/StoredAgent'
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      tags:
      - Agents
      summary: Delete a stored agent
      description: Removes every version. Needs an admin key.
      operationId: delete_agent
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
      responses:
        '204':
          description: It is gone.
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /batches:
    get:
      tags:
      - Batches
      summary: List batches
      description: Newest first, without reports. `metadata.KEY=VALUE` filters by metadata.
      operationId: list_batches
      parameters:
      - name: status
        in: query
        required: false
        schema:
          type: string
          enum:
          - queued
          - running
          - waiting
          - succeeded
          - failed
          - cancelled
      - name: loop
        in: query
        required: false
        schema:
          type: string
      - name: agent
        in: query
        description: The name of a stored agent.
        required: false
        schema:
          type: string
      - name: limit
        in: query
        description: Items in a page. Default 50, at most 500.
        required: false
        schema:
          type: integer
          minimum: 1
      - name: cursor
        in: query
        description: The `nextCursor` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Job'
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      tags:
      - Batches
      summary: Start a batch
      description: Runs one agent and loop on every task, under one budget.
      operationId: create_batch
      parameters:
      - name: wait
        in: query
        description: Seconds, at most 600, to hold the reply until the work has ended or is `waiting`.
        required: false
        schema:
          type: number
          format: double
          minimum: 0
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/BatchRequest'
        required: true
      responses:
        '200':
          description: It has ended, or was a dry run.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobOrEstimate'
        '202':
          description: It is under way.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /batches/{id}:
    get:
      tags:
      - Batches
      summary: Get a batch
      operationId: get_batch
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      - name: wait
        in: query
        description: Seconds, at most 600, to hold the reply until the work has ended or is `waiting`.
        required: false
        schema:
          type: number
          format: double
          minimum: 0
      responses:
        '200':
          description: Its progress and, at the end, its report.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      tags:
      - Batches
      summary: Erase a batch
      operationId: delete_batch
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      responses:
        '204':
          description: It is gone, with all its runs.
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /batches/{id}/cancel:
    post:
      tags:
      - Batches
      summary: Cancel a batch
      operationId: cancel_batch
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      responses:
        '200':
          description: It is cancelled, with a partial report.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        '202':
          description: It will be, once a worker gets to it.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /batches/{id}/report:
    get:
      tags:
      - Batches
      summary: Get a batch's report
      operationId: get_batch_report
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      - name: format
        in: query
        description: Default `json`.
        required: false
        schema:
          type: string
          enum:
          - json
          - md
          - html
          - csv
          - junit
      - name: wait
        in: query
        description: Seconds, at most 600, to hold the reply until the work has ended or is `waiting`.
        required: false
        schema:
          type: number
          format: double
          minimum: 0
      responses:
        '200':
          description: The report; 409 until there is one.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Report'
            text/markdown:
              schema:
                type: string
            text/html:
              schema:
                type: string
            text/csv:
              schema:
                type: string
            application/xml:
              schema:
                type: string
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /comparisons:
    get:
      tags:
      - Comparisons
      summary: List comparisons
      description: Newest first, without reports. `metadata.KEY=VALUE` filters by metadata.
      operationId: list_comparisons
      parameters:
      - name: status
        in: query
        required: false
        schema:
          type: string
          enum:
          - queued
          - running
          - waiting
          - succeeded
          - failed
          - cancelled
      - name: loop
        in: query
        required: false
        schema:
          type: string
      - name: agent
        in: query
        description: The name of a stored agent.
        required: false
        schema:
          type: string
      - name: limit
        in: query
        description: Items in a page. Default 50, at most 500.
        required: false
        schema:
          type: integer
          minimum: 1
      - name: cursor
        in: query
        description: The `nextCursor` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Job'
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      tags:
      - Comparisons
      summary: Start a comparison
      description: Runs every variant on every task, under one budget.
      operationId: create_comparison
      parameters:
      - name: wait
        in: query
        description: Seconds, at most 600, to hold the reply until the work has ended or is `waiting`.
        required: false
        schema:
          type: number
          format: double
          minimum: 0
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ComparisonRequest'
        required: true
      responses:
        '200':
          description: It has ended, or was a dry run.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobOrEstimate'
        '202':
          description: It is under way.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /comparisons/{id}:
    get:
      tags:
      - Comparisons
      summary: Get a comparison
      operationId: get_comparison
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      - name: wait
        in: query
        description: Seconds, at most 600, to hold the reply until the work has ended or is `waiting`.
        required: false
        schema:
          type: number
          format: double
          minimum: 0
      responses:
        '200':
          description: Its progress and, at the end, its report.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      tags:
      - Comparisons
      summary: Erase a comparison
      operationId: delete_comparison
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      responses:
        '204':
          description: It is gone, with all its runs.
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /comparisons/{id}/cancel:
    post:
      tags:
      - Comparisons
      summary: Cancel a comparison
      operationId: cancel_comparison
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      responses:
        '200':
          description: It is cancelled, with a partial report.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        '202':
          description: It will be, once a worker gets to it.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /comparisons/{id}/promote:
    post:
      tags:
      - Comparisons
      summary: Promote a variant
      description: Stores a new version of an agent with the variant's loop, model and options.
      operationId: promote_variant
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      requestBody:
        content:
          application/json:
            schema:
              oneOf:
              - $ref: '#/components/schemas/Promotion'
              - type: 'null'
      responses:
        '200':
          description: The agent's latest version.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/StoredAgent'
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /comparisons/{id}/report:
    get:
      tags:
      - Comparisons
      summary: Get a comparison's report
      operationId: get_comparison_report
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      - name: format
        in: query
        description: Default `json`.
        required: false
        schema:
          type: string
          enum:
          - json
          - md
          - html
          - csv
          - junit
      - name: wait
        in: query
        description: Seconds, at most 600, to hold the reply until the work has ended or is `waiting`.
        required: false
        schema:
          type: number
          format: double
          minimum: 0
      responses:
        '200':
          description: The report; 409 until there is one.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Report'
            text/markdown:
              schema:
                type: string
            text/html:
              schema:
                type: string
            text/csv:
              schema:
                type: string
            application/xml:
              schema:
                type: string
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /datasets:
    get:
      tags:
      - Datasets
      summary: List datasets
      operationId: list_datasets
      parameters:
      - name: limit
        in: query
        description: Items in a page. Default 50, at most 500.
        required: false
        schema:
          type: integer
          minimum: 1
      - name: cursor
        in: query
        description: The `nextCursor` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: One page, by name.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Dataset'
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /datasets/{name}:
    get:
      tags:
      - Datasets
      summary: Get a dataset
      operationId: get_dataset
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: Its size and age.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dataset'
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    put:
      tags:
      - Datasets
      summary: Store a dataset
      description: The body is the file. A bad row is reported by its number, and nothing is stored.
      operationId: put_dataset
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
      - name: task
        in: query
        description: The column that holds the task.
        required: false
        schema:
          type: string
      - name: template
        in: query
        description: 'In place of `task`: text with `{{column}}` placeholders.'
        required: false
        schema:
          type: string
      - name: expected
        in: query
        description: The column that holds the right answer.
        required: false
        schema:
          type: string
      - name: id
        in: query
        description: The column that names each task in reports.
        required: false
        schema:
          type: string
      - name: sheet
        in: query
        description: The worksheet of an xlsx file.
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json: {}
          application/jsonl: {}
          application/vnd.openxmlformats-officedocument.spreadsheetml.sheet: {}
          text/csv: {}
          text/tab-separated-values: {}
      responses:
        '200':
          description: It has replaced the one of this name.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dataset'
        '201':
          description: The new dataset.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dataset'
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      tags:
      - Datasets
      summary: Delete a dataset
      description: Comparisons and batches keep their own copy of its tasks.
      operationId: delete_dataset
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
      responses:
        '204':
          description: It is gone.
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /datasets/{name}/from-runs:
    post:
      tags:
      - Datasets
      summary: Make a dataset of past runs
      description: Their recorded tool results stand in for the tools.
      operationId: make_dataset_from_runs
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/FromRuns'
        required: true
      responses:
        '200':
          description: It has replaced the one of this name.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dataset'
        '201':
          description: The new dataset.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dataset'
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /datasets/{name}/tasks:
    get:
      tags:
      - Datasets
      summary: List a dataset's tasks
      operationId: list_dataset_tasks
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
      - name: limit
        in: query
        description: Items in a page. Default 50, at most 500.
        required: false
        schema:
          type: integer
          minimum: 1
      - name: cursor
        in: query
        description: The `nextCursor` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: One page of what was read, in the file's order.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Task'
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /healthz:
    get:
      tags:
      - Operations
      summary: Whether the process is up
      operationId: alive
      responses:
        '200':
          description: It is.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - {}
  /loops:
    get:
      tags:
      - Loops
      summary: List the loops
      operationId: list_loops
      responses:
        '200':
          description: Every loop that a run can name.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_LoopInfo'
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /loops/{name}:
    get:
      tags:
      - Loops
      summary: Get a scripted loop
      operationId: get_script
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
      - name: version
        in: query
        description: 'Default: the latest.'
        required: false
        schema:
          type: integer
          format: int32
      responses:
        '200':
          description: The script.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/StoredScript'
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    put:
      tags:
      - Loops
      summary: Store a scripted loop
      description: |-
        Each change is a new version, and runs keep theirs. A syntax error is refused with its line. Needs an
        admin key.
      operationId: put_script
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ScriptRequest'
        required: true
      responses:
        '200':
          description: Its latest version.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/StoredScript'
        '201':
          description: The loop is new.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/StoredScript'
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      tags:
      - Loops
      summary: Delete a scripted loop
      description: Removes every version; runs under way go on. Needs an admin key.
      operationId: delete_script
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
      responses:
        '204':
          description: It is gone.
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /metrics:
    get:
      tags:
      - Operations
      summary: Prometheus metrics
      description: They cover every project, so they need `AGENT_LOOPS_METRICS_KEY` or an admin key of the default project.
      operationId: read_metrics
      responses:
        '200':
          description: The text format.
          content:
            text/plain:
              schema:
                type: string
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /readyz:
    get:
      tags:
      - Operations
      summary: Whether the process can take work
      operationId: ready
      responses:
        '200':
          description: It can.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - {}
  /rules/derive:
    post:
      tags:
      - Loops
      summary: Derive rules from examples
      description: |-
        Starts a run whose `data` has `rules` about the examples' form, and `checks` that every example passes,
        ready for `self-refine`.
      operationId: derive_rules
      parameters:
      - name: wait
        in: query
        description: Seconds, at most 600, to hold the reply until the work has ended or is `waiting`.
        required: false
        schema:
          type: number
          format: double
          minimum: 0
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/DeriveRequest'
        required: true
      responses:
        '200':
          description: The run has ended.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Run'
        '202':
          description: The run is under way.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Run'
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /runs:
    get:
      tags:
      - Runs
      summary: List runs
      description: Newest first, without steps. `metadata.KEY=VALUE` filters by a top-level metadata value.
      operationId: list_runs
      parameters:
      - name: status
        in: query
        required: false
        schema:
          type: string
          enum:
          - queued
          - running
          - waiting
          - succeeded
          - failed
          - cancelled
      - name: loop
        in: query
        required: false
        schema:
          type: string
      - name: agent
        in: query
        description: The name of a stored agent.
        required: false
        schema:
          type: string
      - name: comparisonId
        in: query
        required: false
        schema:
          type: string
          format: uuid
      - name: batchId
        in: query
        required: false
        schema:
          type: string
          format: uuid
      - name: limit
        in: query
        description: Items in a page. Default 50, at most 500.
        required: false
        schema:
          type: integer
          minimum: 1
      - name: cursor
        in: query
        description: The `nextCursor` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_RunSummary'
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      tags:
      - Runs
      summary: Start a run
      description: The run is committed before the reply is sent.
      operationId: create_run
      parameters:
      - name: wait
        in: query
        description: Seconds, at most 600, to hold the reply until the work has ended or is `waiting`.
        required: false
        schema:
          type: number
          format: double
          minimum: 0
      - name: Idempotency-Key
        in: header
        description: A repeat under this key returns the same run; a different body gets 409.
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RunRequest'
        required: true
      responses:
        '200':
          description: The run has ended or is waiting.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Run'
        '202':
          description: The run is under way.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Run'
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /runs/{id}:
    get:
      tags:
      - Runs
      summary: Get a run
      operationId: get_run
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      - name: wait
        in: query
        description: Seconds, at most 600, to hold the reply until the work has ended or is `waiting`.
        required: false
        schema:
          type: number
          format: double
          minimum: 0
      responses:
        '200':
          description: The run, with its steps so far.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Run'
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      tags:
      - Runs
      summary: Erase a run
      description: Stops it if it is under way, and removes all its text.
      operationId: delete_run
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      responses:
        '204':
          description: It is gone.
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /runs/{id}/calls:
    get:
      tags:
      - Runs
      summary: List a run's calls
      operationId: list_calls
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      - name: limit
        in: query
        description: Items in a page. Default 50, at most 500.
        required: false
        schema:
          type: integer
          minimum: 1
      - name: cursor
        in: query
        description: The `nextCursor` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Model and tool calls, as they finished.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Call'
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /runs/{id}/cancel:
    post:
      tags:
      - Runs
      summary: Cancel a run
      description: It keeps its steps and usage. A run that has succeeded or failed gets 409.
      operationId: cancel_run
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      responses:
        '200':
          description: The cancelled run.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Run'
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /runs/{id}/events:
    get:
      tags:
      - Runs
      summary: Follow a run
      description: |-
        Server-sent events named `status`, `step`, `delta` (for a run with `stream`) and, last, `end`
        with the run. The stream stays open while the run waits. Closing it does not cancel the run.
      operationId: stream_events
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      - name: after
        in: query
        description: As `Last-Event-ID`, for clients that cannot set headers. The header wins.
        required: false
        schema:
          type: string
      - name: Last-Event-ID
        in: header
        description: Go on after this event, on any replica.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: The run's events.
          content:
            text/event-stream: {}
        '204':
          description: The run has ended, and there is no later event.
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /runs/{id}/resume:
    post:
      tags:
      - Runs
      summary: Answer a run's pending calls
      description: The same answer twice is harmless; a different second answer gets 409.
      operationId: resume_run
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      - name: wait
        in: query
        description: Seconds, at most 600, to hold the reply until the work has ended or is `waiting`.
        required: false
        schema:
          type: number
          format: double
          minimum: 0
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ResumeRequest'
        required: true
      responses:
        '200':
          description: The run has ended or is waiting.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Run'
        '202':
          description: The run is under way again.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Run'
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /runs/{id}/retry:
    post:
      tags:
      - Runs
      summary: Go on from a failure
      description: Calls that succeeded are not made or paid for again.
      operationId: retry_run
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      - name: wait
        in: query
        description: Seconds, at most 600, to hold the reply until the work has ended or is `waiting`.
        required: false
        schema:
          type: number
          format: double
          minimum: 0
      requestBody:
        content:
          application/json:
            schema:
              oneOf:
              - $ref: '#/components/schemas/RetryRequest'
              - type: 'null'
      responses:
        '200':
          description: The run has ended or is waiting.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Run'
        '202':
          description: The run is under way again.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Run'
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /signing-secret:
    get:
      tags:
      - Webhooks
      summary: Get the signing secret
      description: It signs the project's webhooks and tool calls. Needs an admin key.
      operationId: get_signing_secret
      responses:
        '200':
          description: The project's secret.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SigningSecret'
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/chat/completions:
    post:
      tags:
      - OpenAI-compatible
      summary: Create a chat completion
      description: As OpenAI's route. `model` is `LOOP`, `LOOP/provider/model` or `agent/NAME`.
      operationId: create_completion
      requestBody:
        content:
          application/json:
            schema:
              type: object
        required: true
      responses:
        '200':
          description: The completion, or its chunks.
          content:
            application/json:
              schema:
                type: object
            text/event-stream: {}
        default:
          description: An error, in OpenAI's shape.
          content:
            application/json:
              schema:
                type: object
  /v1/models:
    get:
      tags:
      - OpenAI-compatible
      summary: List the names that `model` takes
      operationId: list_models
      responses:
        '200':
          description: Each loop and each stored agent.
          content:
            application/json:
              schema:
                type: object
        default:
          description: An error, in OpenAI's shape.
          content:
            application/json:
              schema:
                type: object
  /v1/models/{model}:
    get:
      tags:
      - OpenAI-compatible
      summary: Get one of those names
      operationId: get_model
      parameters:
      - name: model
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: A loop or a stored agent.
          content:
            application/json:
              schema:
                type: object
        default:
          description: An error, in OpenAI's shape.
          content:
            application/json:
              schema:
                type: object
  /webhook-deliveries:
    get:
      tags:
      - Webhooks
      summary: List webhook deliveries
      description: Newest first, each with its attempts. Needs an admin key.
      operationId: list_deliveries
      parameters:
      - name: status
        in: query
        required: false
        schema:
          type: string
          enum:
          - pending
          - delivered
          - failed
      - name: subjectId
        in: query
        description: The id of a run, comparison or batch.
        required: false
        schema:
          type: string
          format: uuid
      - name: limit
        in: query
        description: Items in a page. Default 50, at most 500.
        required: false
        schema:
          type: integer
          minimum: 1
      - name: cursor
        in: query
        description: The `nextCursor` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Delivery'
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /webhook-deliveries/{id}/redeliver:
    post:
      tags:
      - Webhooks
      summary: Send a webhook again
      description: With the same id and body, and a new day of retries. Needs an admin key.
      operationId: redeliver
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      responses:
        '202':
          description: It is due now.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Delivery'
        default:
          description: An error.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
components:
  schemas:
    Agent:
      type: object
      description: 'Who does the task: instructions, a model and tools.'
      properties:
        instructions:
          type: string
        model:
          type:
          - string
          - 'null'
          description: '`provider/model`. Default: the service''s.'
        fallbackModels:
          type: array
          items:
            type: string
          description: Tried in order, from the call that failed.
        loop:
          type:
          - string
          - 'null'
          description: Used when the request names no loop.
        options:
          type: object
          description: Options of the agent's `loop`; a request's own options win.
        temperature:
          type:
          - number
          - 'null'
          format: double
        maxTokens:
          type:
          - integer
          - 'null'
          format: int32
          description: The most output tokens of one reply.
          minimum: 0
        reasoningEffort:
          type:
          - string
          - 'null'
          description: Passed to reasoning models, such as `low` or `high`.
        outputSchema:
          description: A JSON Schema that the answer must fit; the parsed answer is the run's `data`.
        allowTruncated:
          type: boolean
          description: Accept text that `maxTokens` cut off.
        tools:
          type: array
          items:
            $ref: '#/components/schemas/Tool'
        mcpServers:
          type: array
          items:
            $ref: '#/components/schemas/McpServer'
      additionalProperties: false
    AgentRef:
      oneOf:
      - type: string
      - $ref: '#/components/schemas/Agent'
      description: An agent, or the name of a stored one.
    Answer:
      type: object
      description: One run of one variant on one task.
      required:
      - variant
      - repeat
      - runId
      - inputTokens
      - outputTokens
      - durationMs
      properties:
        variant:
          type: string
        repeat:
          type: integer
          description: From 1.
          minimum: 0
        runId:
          type: string
          format: uuid
        output:
          type:
          - string
          - 'null'
          description: Null when the run failed.
        error:
          oneOf:
          - $ref: '#/components/schemas/RunError'
          - type: 'null'
        passed:
          type:
          - boolean
          - 'null'
          description: Null when nothing could score the answer.
        faults:
          type: array
          items:
            type: string
          description: Why it did not pass.
        judge:
          oneOf:
          - $ref: '#/components/schemas/Score'
          - type: 'null'
        judgeFailure:
          type:
          - string
          - 'null'
        quality:
          type:
          - number
          - 'null'
          format: double
          description: What the answer counts for in the report's `metric`.
        inputTokens:
          type: integer
          format: int64
          minimum: 0
        outputTokens:
          type: integer
          format: int64
          minimum: 0
        cost:
          oneOf:
          - $ref: '#/components/schemas/Cost'
          - type: 'null'
        durationMs:
          type: number
          format: double
          description: Without time spent queued or throttled.
    AnsweredCall:
      type: object
      required:
      - id
      - name
      properties:
        id:
          type: string
        name:
          type: string
        isError:
          type: boolean
    Attachment:
      type: object
      description: An image or a PDF that goes with the task.
      required:
      - mediaType
      - data
      properties:
        mediaType:
          type: string
          description: '`image/png`, `image/jpeg`, `image/gif`, `image/webp` or `application/pdf`.'
        data:
          type: string
          description: The file in base64.
        name:
          type:
          - string
          - 'null'
      additionalProperties: false
    BatchRequest:
      type: object
      description: Runs one agent and loop once on every task. Give `tasks` or `dataset`.
      properties:
        tasks:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Task'
          description: 'A plain string stands for `{"task": …}`.'
          default: null
        dataset:
          type:
          - string
          - 'null'
          description: The name of a stored dataset.
          default: null
        maxTasks:
          type:
          - integer
          - 'null'
          description: Use only so many of the tasks, from the first.
          default: null
          minimum: 0
        agent:
          oneOf:
          - $ref: '#/components/schemas/AgentRef'
          - type: 'null'
          default: null
        loop:
          type:
          - string
          - 'null'
          default: null
        model:
          type:
          - string
          - 'null'
          default: null
        options:
          type: object
        checks:
          type: array
          items:
            $ref: '#/components/schemas/Check'
          default: []
        limits:
          $ref: '#/components/schemas/Limits'
          description: Bounds on each run.
          default: {}
        budget:
          $ref: '#/components/schemas/Budget'
          default:
            maxCost: null
            maxTokens: null
        concurrency:
          type:
          - integer
          - 'null'
          description: The most runs in flight. Default 32.
          default: null
          minimum: 0
        allowSideEffects:
          type: boolean
          description: Let a loop that samples, such as `best-of-n`, call tools with side effects.
          default: false
        dryRun:
          type: boolean
          description: Answer with an estimate, and run nothing.
          default: false
        webhook:
          type:
          - string
          - 'null'
          format: uri
          default: null
        metadata:
          type: object
          description: The caller's own; passed on to every run.
        fake:
          oneOf:
          - $ref: '#/components/schemas/Fake'
          - type: 'null'
          default: null
      additionalProperties: false
    Budget:
      type: object
      description: Bounds on a whole comparison or batch, its judge included.
      properties:
        maxCost:
          oneOf:
          - $ref: '#/components/schemas/Cost'
            description: Dollars. The default, 25, applies to priced calls; naming it needs priced models.
          - type: 'null'
        maxTokens:
          type:
          - integer
          - 'null'
          format: int64
          description: Default 200,000,000.
          minimum: 0
      additionalProperties: false
    Call:
      oneOf:
      - allOf:
        - $ref: '#/components/schemas/ModelCall'
        - type: object
          required:
          - kind
          properties:
            kind:
              type: string
              enum:
              - model
      - allOf:
        - $ref: '#/components/schemas/ToolCallLog'
        - type: object
          required:
          - kind
          properties:
            kind:
              type: string
              enum:
              - tool
    CallerAnswer:
      type: object
      description: |-
        The caller's answer to one pending call: exactly one of `output`, `error`, `approve` and
        `approvalRequired`.
      required:
      - id
      properties:
        id:
          type: string
        output:
          description: The tool's result. An answer with nothing but an `id` is a null result.
        error:
          type:
          - string
          - 'null'
        approve:
          type:
          - boolean
          - 'null'
        approvalRequired:
          type:
          - string
          - 'null'
          description: 'In place of a result: the call needs a person''s approval, for this reason.'
        arguments:
          type:
          - object
          - 'null'
          description: 'With `approve`: the arguments to use in place of the model''s.'
        reason:
          type:
          - string
          - 'null'
          description: 'With `approve`: told to the model when the call is rejected.'
      additionalProperties: false
    Check:
      type: object
      description: An exact, free test of an answer.
      required:
      - type
      properties:
        type:
          type: string
          description: Such as `max_chars`, `contains` or `json_schema`.
        value: {}
        ignoreCase:
          type: boolean
        message:
          type:
          - string
          - 'null'
          description: Told to the writer when the check fails.
      additionalProperties: false
    CheckResult:
      type: object
      required:
      - type
      - passed
      - detail
      properties:
        type:
          type: string
        passed:
          type: boolean
        detail:
          type: string
          description: What was measured, in words that a writer can act on.
    ComparisonRequest:
      type: object
      description: Runs every variant on every task. Give one of `task`, `tasks` and `dataset`.
      properties:
        task:
          type:
          - string
          - 'null'
          default: null
        expected:
          description: The right answer to `task`.
        tasks:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Task'
          description: 'A plain string stands for `{"task": …}`.'
          default: null
        dataset:
          type:
          - string
          - 'null'
          description: The name of a stored dataset.
          default: null
        maxTasks:
          type:
          - integer
          - 'null'
          description: Use only so many of the tasks, from the first.
          default: null
          minimum: 0
        messages:
          type: array
          items:
            $ref: '#/components/schemas/EarlierMessage'
          description: The conversation before each task that has none of its own.
          default: []
        agent:
          oneOf:
          - $ref: '#/components/schemas/AgentRef'
          - type: 'null'
          default: null
        model:
          type:
          - string
          - 'null'
          description: Takes the place of the agent's model, and leaves the variants' names alone.
          default: null
        loops:
          type: array
          items:
            type: string
          description: 'Default: `react`, `plan-execute` and `reflect-retry`.'
          default: []
        models:
          type: array
          items:
            type: string
          description: Each loop runs on each of these, as `loop@model`.
          default: []
        options:
          type: object
          description: Options by loop name.
        variants:
          type: array
          items:
            $ref: '#/components/schemas/VariantRequest'
          description: Named variants, in place of `loops` and `models`.
          default: []
        repeats:
          type:
          - integer
          - 'null'
          description: How often each variant does each task. Default 1.
          default: null
          minimum: 0
        judge:
          oneOf:
          - $ref: '#/components/schemas/Judge'
            description: '`true` stands for `{}`.'
          - type: 'null'
          default: null
        match:
          $ref: '#/components/schemas/Matching'
          description: How an answer is held against `expected`.
          default: equals
        checks:
          type: array
          items:
            $ref: '#/components/schemas/Check'
          default: []
        limits:
          $ref: '#/components/schemas/Limits'
          description: Bounds on each run.
          default: {}
        budget:
          $ref: '#/components/schemas/Budget'
          default:
            maxCost: null
            maxTokens: null
        margin:
          type:
          - number
          - 'null'
          format: double
          description: The largest difference in quality that counts as a tie. Default 0.05.
          default: null
        gate:
          oneOf:
          - $ref: '#/components/schemas/Gate'
          - type: 'null'
          default: null
        earlyStop:
          type: boolean
          description: Stop running the variants that have clearly lost.
          default: false
        concurrency:
          type:
          - integer
          - 'null'
          description: The most runs in flight. Default 32.
          default: null
          minimum: 0
        allowSideEffects:
          type: boolean
          description: Call tools with side effects for real, once for each run.
          default: false
        dryRun:
          type: boolean
          description: Answer with an estimate, and run nothing.
          default: false
        webhook:
          type:
          - string
          - 'null'
          format: uri
          default: null
        metadata:
          type: object
          description: The caller's own; passed on to every run.
        fake:
          oneOf:
          - $ref: '#/components/schemas/Fake'
          - type: 'null'
          default: null
      additionalProperties: false
    Cost:
      type: number
      format: double
      description: An amount in dollars.
    Dataset:
      type: object
      description: A named list of tasks.
      required:
      - name
      - taskCount
      - expectedCount
      - updatedAt
      properties:
        name:
          type: string
        taskCount:
          type: integer
          minimum: 0
        expectedCount:
          type: integer
          description: How many of the tasks have an `expected` answer.
          minimum: 0
        updatedAt:
          type: string
          format: date-time
    Delivery:
      type: object
      description: One webhook event, and the attempts to deliver it.
      required:
      - id
      - type
      - subjectId
      - url
      - status
      - attempts
      - createdAt
      properties:
        id:
          type: string
          format: uuid
          description: Sent as `webhook-id` with every attempt.
        type:
          type: string
          description: Such as `run.succeeded`.
        subjectId:
          type: string
          format: uuid
          description: The run, comparison or batch that it is about.
        url:
          type: string
        status:
          $ref: '#/components/schemas/DeliveryStatus'
        attempts:
          type: array
          items:
            $ref: '#/components/schemas/DeliveryAttempt'
          description: The latest 20, oldest first.
        nextAttemptAt:
          type:
          - string
          - 'null'
          format: date-time
        createdAt:
          type: string
          format: date-time
    DeliveryAttempt:
      type: object
      required:
      - at
      - latencyMs
      properties:
        at:
          type: string
          format: date-time
        httpStatus:
          type:
          - integer
          - 'null'
          format: int32
          description: Null when no reply came.
          minimum: 0
        error:
          type:
          - string
          - 'null'
          description: Why no reply came, or the start of one that was not 2xx. Null for a success.
        latencyMs:
          type: integer
          format: int64
          minimum: 0
    DeliveryStatus:
      type: string
      enum:
      - pending
      - delivered
      - failed
    DeriveRequest:
      type: object
      required:
      - examples
      properties:
        examples:
          type: array
          items:
            type: string
          description: Up to 50 texts in the style wanted. Blank ones are ignored.
        model:
          type:
          - string
          - 'null'
          description: 'Default: the service''s.'
        limits:
          $ref: '#/components/schemas/Limits'
        webhook:
          type:
          - string
          - 'null'
          format: uri
        metadata:
          type: object
        fake:
          oneOf:
          - $ref: '#/components/schemas/Fake'
            description: 'The `agent` replies `{"rules": [...]}`.'
          - type: 'null'
      additionalProperties: false
    Difference:
      type: object
      description: How much better `variant` is than `versus`, on the tasks that both did.
      required:
      - variant
      - versus
      - tasks
      - difference
      - interval
      - significant
      properties:
        variant:
          type: string
        versus:
          type: string
        tasks:
          type: integer
          minimum: 0
        difference:
          type: number
          format: double
        interval:
          type: array
          items:
            type: number
            format: double
          description: Widened so that the intervals of all pairs of variants hold together 95% of the time.
        significant:
          type: boolean
    EarlierMessage:
      type: object
      description: An earlier turn that a caller passes with a task.
      required:
      - role
      - content
      properties:
        role:
          $ref: '#/components/schemas/EarlierSpeaker'
        content:
          type: string
      additionalProperties: false
    EarlierSpeaker:
      type: string
      enum:
      - user
      - assistant
    ErrorCode:
      type: string
      enum:
      - planning_failed
      - provider_auth
      - provider_quota
      - provider_unavailable
      - provider_rejected
      - context_length
      - refused
      - truncated
      - invalid_output
      - limit_reached
      - spend_cap_reached
      - timed_out
      - wait_expired
      - fake_exhausted
      - tool_unavailable
      - script_failed
      - replay_mismatch
      - crashed
      - internal
    Estimate:
      type: object
      description: The answer to `dryRun`. The ranges are estimates; only `budget` is a promise.
      required:
      - dryRun
      - taskCount
      - variants
      - repeats
      - runs
      - judgeRuns
      - modelCalls
      - tokens
      - budget
      properties:
        dryRun:
          type: boolean
        taskCount:
          type: integer
          minimum: 0
        variants:
          type: array
          items:
            type: string
        repeats:
          type: integer
          minimum: 0
        runs:
          type: integer
          minimum: 0
        judgeRuns:
          type: integer
          minimum: 0
        modelCalls:
          $ref: '#/components/schemas/Range_u64'
        tokens:
          $ref: '#/components/schemas/Range_u64'
        cost:
          oneOf:
          - $ref: '#/components/schemas/Range_Cost'
            description: Dollars; null when a model has no price.
          - type: 'null'
        budget:
          $ref: '#/components/schemas/Budget'
    Fake:
      type: object
      description: |-
        Scripted replies that stand in for every provider, used in order for each role.

        A reply is a string, the role's structured reply, `{"toolCalls": [{"name", "arguments"}]}` or
        `{"error": "provider_unavailable"}`.
      properties:
        agent:
          type: array
          items: {}
          default: []
        planner:
          type: array
          items: {}
          default: []
        reviewer:
          type: array
          items: {}
          default: []
        judge:
          type: array
          items: {}
          default: []
      additionalProperties: false
    Finish:
      type: string
      description: Why the model stopped.
      enum:
      - complete
      - truncated
      - refused
    FromRuns:
      type: object
      description: 'Makes a dataset of past runs that succeeded: those in `runs`, or the newest that fit the filters.'
      properties:
        runs:
          type: array
          items:
            type: string
            format: uuid
          default: []
        agent:
          type:
          - string
          - 'null'
          description: The name of a stored agent.
          default: null
        metadata:
          type: object
          description: Top-level values that a run's metadata must have.
        limit:
          type:
          - integer
          - 'null'
          description: How many of the newest runs to take. Default 200.
          default: null
          minimum: 0
        expectOutput:
          type: boolean
          description: Take each run's answer as the task's `expected`.
          default: false
      additionalProperties: false
    Gate:
      type: object
      description: Conditions that every variant must meet.
      properties:
        minPassRate:
          type:
          - number
          - 'null'
          format: double
          description: From 0 to 1.
        maxCost:
          oneOf:
          - $ref: '#/components/schemas/Cost'
            description: Dollars that one variant may spend on all its runs.
          - type: 'null'
        baseline:
          type:
          - string
          - 'null'
          format: uuid
          description: An earlier comparison, against which quality must not have dropped.
        maxDrop:
          type:
          - number
          - 'null'
          format: double
          description: A drop from the baseline that fails even where it could be chance. Default 0.1.
        variant:
          type:
          - string
          - 'null'
          description: Hold only this variant to the conditions.
      additionalProperties: false
    GateCondition:
      type: object
      required:
      - name
      - passed
      - detail
      properties:
        name:
          type: string
          description: '`minPassRate`, `maxCost`, `baseline`, or `complete` for a job that was cut short.'
        variant:
          type:
          - string
          - 'null'
        passed:
          type: boolean
        detail:
          type: string
    GateResult:
      type: object
      required:
      - passed
      - conditions
      properties:
        passed:
          type: boolean
        conditions:
          type: array
          items:
            $ref: '#/components/schemas/GateCondition'
    Health:
      type: object
      required:
      - status
      - version
      properties:
        status:
          type: string
        version:
          type: string
    IndexMap:
      type: object
      additionalProperties:
        type: string
      propertyNames:
        type: string
    Iteration:
      type: object
      description: One round of `self-refine`.
      required:
      - iteration
      - output
      - feedback
      properties:
        iteration:
          type: integer
          format: int32
          minimum: 0
        output:
          type: string
        score:
          type:
          - integer
          - 'null'
          format: int32
          description: Null when no reviewer scored the draft.
          minimum: 0
        feedback:
          type: array
          items:
            type: string
        brokenRules:
          type: array
          items:
            type: string
    Job:
      allOf:
      - $ref: '#/components/schemas/JobDescription'
      - type: object
        required:
        - id
        - status
        - progress
        - createdAt
        properties:
          id:
            type: string
            format: uuid
          status:
            $ref: '#/components/schemas/Status'
            description: '`succeeded` once there is a report, whatever it says. Never `waiting`: see `progress`.'
          progress:
            $ref: '#/components/schemas/Progress'
          report:
            oneOf:
            - $ref: '#/components/schemas/Report'
              description: Null until the job has ended, and in lists.
            - type: 'null'
          error:
            type:
            - string
            - 'null'
            description: Why a `failed` job has no report.
          createdAt:
            type: string
            format: date-time
          finishedAt:
            type:
            - string
            - 'null'
            format: date-time
      description: A comparison or a batch.
    JobDescription:
      type: object
      description: What was asked for.
      required:
      - kind
      - title
      - variants
      - taskCount
      - repeats
      - metadata
      properties:
        kind:
          $ref: '#/components/schemas/JobKind'
        title:
          type: string
          description: The dataset's name, or the start of the first task.
        variants:
          type: array
          items:
            type: string
        taskCount:
          type: integer
          minimum: 0
        repeats:
          type: integer
          minimum: 0
        agent:
          oneOf:
          - $ref: '#/components/schemas/Versioned'
            description: The stored agent that the job uses, if it uses one.
          - type: 'null'
        metadata:
          type: object
    JobKind:
      type: string
      enum:
      - comparison
      - batch
    JobOrEstimate:
      oneOf:
      - $ref: '#/components/schemas/Job'
      - $ref: '#/components/schemas/Estimate'
    Judge:
      type: object
      description: A model that scores each answer from 1 to 10, without being told who wrote it.
      properties:
        model:
          type:
          - string
          - 'null'
          description: 'Default: the agent''s.'
        rubric:
          type:
          - string
          - 'null'
          description: What a good answer is.
        passScore:
          type:
          - integer
          - 'null'
          format: int32
          description: The lowest score that passes. Default 7.
          minimum: 0
      additionalProperties: false
    JudgeStats:
      allOf:
      - $ref: '#/components/schemas/Spend'
      - type: object
        required:
        - model
        - scored
        - failed
        properties:
          model:
            type: string
          scored:
            type: integer
            minimum: 0
          failed:
            type: integer
            minimum: 0
          lengthCorrelation:
            type:
            - number
            - 'null'
            format: double
            description: Spearman's correlation of score and answer length. Near 1, the judge may be rewarding length.
    Limits:
      type: object
      description: Bounds on one run. Each has a default, so no run is unbounded.
      properties:
        maxCost:
          oneOf:
          - $ref: '#/components/schemas/Cost'
            description: Dollars. The default, 5, applies to priced calls; naming it needs priced models.
          - type: 'null'
        maxTokens:
          type:
          - integer
          - 'null'
          format: int64
          description: Input and output tokens together. Default 5,000,000.
          minimum: 0
        maxModelCalls:
          type:
          - integer
          - 'null'
          format: int32
          description: Default 500.
          minimum: 0
        timeoutSeconds:
          type:
          - number
          - 'null'
          format: double
          description: Running time, without time spent queued or waiting. Default 3,600.
        waitSeconds:
          type:
          - number
          - 'null'
          format: double
          description: How long the run waits for a tool result or an approval. Default seven days.
      additionalProperties: false
    LoopInfo:
      type: object
      description: A loop as `GET /loops` shows it.
      required:
      - name
      - description
      - options
      - default
      properties:
        name:
          type: string
        description:
          type: string
        options:
          description: The JSON Schema of its `options`.
        default:
          type: boolean
          description: Used when neither the request nor the agent names a loop.
        version:
          type:
          - integer
          - 'null'
          format: int32
          description: The version of a scripted loop.
    Matching:
      type: string
      enum:
      - equals
      - contains
      - judge
    McpServer:
      type: object
      description: An MCP server, reached over streamable HTTP, whose tools the agent may call.
      required:
      - url
      properties:
        url:
          type: string
          format: uri
        headers:
          $ref: '#/components/schemas/IndexMap'
          description: Sent with each request, and never returned by the API.
        allow:
          type:
          - array
          - 'null'
          items:
            type: string
          description: 'The tools to offer. Default: all.'
        requiresApproval:
          type: array
          items:
            type: string
          description: The tools that a person must approve.
        timeoutSeconds:
          type:
          - number
          - 'null'
          format: double
          description: Default 30.
      additionalProperties: false
    Message:
      type: object
      description: One turn of a conversation, in no vendor's format.
      required:
      - role
      - content
      properties:
        role:
          $ref: '#/components/schemas/Speaker'
        content:
          type: string
        toolCalls:
          type: array
          items:
            $ref: '#/components/schemas/ToolCall'
          description: The tools that an assistant turn asks for.
        answers:
          oneOf:
          - $ref: '#/components/schemas/AnsweredCall'
            description: The call that a tool turn answers.
          - type: 'null'
        withAttachments:
          type: boolean
          description: The run's attachments go with this user turn.
        native:
          oneOf:
          - $ref: '#/components/schemas/NativeTurn'
          - type: 'null'
    Metric:
      type: string
      enum:
      - pass_rate
      - score
    ModelCall:
      type: object
      required:
      - position
      - role
      - model
      - messages
      - latencyMs
      - retries
      properties:
        position:
          type: integer
          description: The call's place among the run's events.
          minimum: 0
        role:
          $ref: '#/components/schemas/Role'
        model:
          type: string
        messages:
          type: array
          items:
            $ref: '#/components/schemas/Message'
          description: What was sent.
        reply:
          oneOf:
          - $ref: '#/components/schemas/Message'
          - type: 'null'
        finish:
          oneOf:
          - $ref: '#/components/schemas/Finish'
          - type: 'null'
        error:
          oneOf:
          - $ref: '#/components/schemas/RunError'
          - type: 'null'
        usage:
          oneOf:
          - $ref: '#/components/schemas/Usage'
            description: Null when the provider reported none.
          - type: 'null'
        cost:
          oneOf:
          - $ref: '#/components/schemas/Cost'
          - type: 'null'
        latencyMs:
          type: number
          format: double
        retries:
          type: integer
          format: int32
          minimum: 0
    NativeTurn:
      type: object
      description: |-
        An assistant turn as its provider wrote it, reasoning state included.
        It is resent unchanged, and to the same model only.
      required:
      - model
      - items
      properties:
        model:
          type: string
          description: '`provider/model`.'
        items: {}
    Outcome:
      allOf:
      - $ref: '#/components/schemas/Spend'
      - type: object
        required:
        - approved
        - fellBack
        - checks
        - roles
        - durationMs
        - pending
        properties:
          output:
            type:
            - string
            - 'null'
          data:
            description: The parsed answer, when the agent has an `outputSchema`.
          approved:
            type: boolean
            description: True only for a succeeded run that passed its review and its checks.
          fellBack:
            type: boolean
          stopReason:
            type:
            - string
            - 'null'
            description: '`success`, or why the loop settled for less, such as `max_iterations_reached`.'
          checks:
            type: array
            items:
              $ref: '#/components/schemas/CheckResult'
          score:
            type:
            - integer
            - 'null'
            format: int32
            minimum: 0
          iterations:
            type:
            - integer
            - 'null'
            format: int32
            minimum: 0
          history:
            type: array
            items:
              $ref: '#/components/schemas/Iteration'
          roles:
            type: object
            description: What each role spent.
            additionalProperties:
              $ref: '#/components/schemas/Spend'
            propertyNames:
              type: string
              description: The part that a model plays in a loop.
              enum:
              - agent
              - planner
              - reviewer
              - judge
          durationMs:
            type: number
            format: double
            description: Running time, without time spent queued or waiting.
          throttledMs:
            type: number
            format: double
            description: The part of `durationMs` that rate limits and retry pauses took.
          pending:
            type: array
            items:
              $ref: '#/components/schemas/Pending'
          error:
            oneOf:
            - $ref: '#/components/schemas/RunError'
            - type: 'null'
      description: What a run has come to so far.
    Page_Call:
      type: object
      description: One page of a list.
      required:
      - items
      properties:
        items:
          type: array
          items:
            oneOf:
            - allOf:
              - $ref: '#/components/schemas/ModelCall'
              - type: object
                required:
                - kind
                properties:
                  kind:
                    type: string
                    enum:
                    - model
            - allOf:
              - $ref: '#/components/schemas/ToolCallLog'
              - type: object
                required:
                - kind
                properties:
                  kind:
                    type: string
                    enum:
                    - tool
        nextCursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor` for the next page. Null on the last one.
    Page_Dataset:
      type: object
      description: One page of a list.
      required:
      - items
      properties:
        items:
          type: array
          items:
            type: object
            description: A named list of tasks.
            required:
            - name
            - taskCount
            - expectedCount
            - updatedAt
            properties:
              name:
                type: string
              taskCount:
                type: integer
                minimum: 0
              expectedCount:
                type: integer
                description: How many of the tasks have an `expected` answer.
                minimum: 0
              updatedAt:
                type: string
                format: date-time
        nextCursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor` for the next page. Null on the last one.
    Page_Delivery:
      type: object
      description: One page of a list.
      required:
      - items
      properties:
        items:
          type: array
          items:
            type: object
            description: One webhook event, and the attempts to deliver it.
            required:
            - id
            - type
            - subjectId
            - url
            - status
            - attempts
            - createdAt
            properties:
              id:
                type: string
                format: uuid
                description: Sent as `webhook-id` with every attempt.
              type:
                type: string
                description: Such as `run.succeeded`.
              subjectId:
                type: string
                format: uuid
                description: The run, comparison or batch that it is about.
              url:
                type: string
              status:
                $ref: '#/components/schemas/DeliveryStatus'
              attempts:
                type: array
                items:
                  $ref: '#/components/schemas/DeliveryAttempt'
                description: The latest 20, oldest first.
              nextAttemptAt:
                type:
                - string
                - 'null'
                format: date-time
              createdAt:
                type: string
                format: date-time
        nextCursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor` for the next page. Null on the last one.
    Page_Job:
      type: object
      description: One page of a list.
      required:
      - items
      properties:
        items:
          type: array
          items:
            allOf:
            - $ref: '#/components/schemas/JobDescription'
            - type: object
              required:
              - id
              - status
              - progress
              - createdAt
              properties:
                id:
                  type: string
                  format: uuid
                status:
                  $ref: '#/components/schemas/Status'
                  description: '`succeeded` once there is a report, whatever it says. Never `waiting`: see `progress`.'
                progress:
                  $ref: '#/components/schemas/Progress'
                report:
                  oneOf:
                  - $ref: '#/components/schemas/Report'
                    description: Null until the job has ended, and in lists.
                  - type: 'null'
                error:
                  type:
                  - string
                  - 'null'
                  description: Why a `failed` job has no report.
                createdAt:
                  type: string
                  format: date-time
                finishedAt:
                  type:
                  - string
                  - 'null'
                  format: date-time
            description: A comparison or a batch.
        nextCursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor` for the next page. Null on the last one.
    Page_LoopInfo:
      type: object
      description: One page of a list.
      required:
      - items
      properties:
        items:
          type: array
          items:
            type: object
            description: A loop as `GET /loops` shows it.
            required:
            - name
            - description
            - options
            - default
            properties:
              name:
                type: string
              description:
                type: string
              options:
                description: The JSON Schema of its `options`.
              default:
                type: boolean
                description: Used when neither the request nor the agent names a loop.
              version:
                type:
                - integer
                - 'null'
                format: int32
                description: The version of a scripted loop.
        nextCursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor` for the next page. Null on the last one.
    Page_RunSummary:
      type: object
      description: One page of a list.
      required:
      - items
      properties:
        items:
          type: array
          items:
            allOf:
            - $ref: '#/components/schemas/Outcome'
            - type: object
              required:
              - id
              - status
              - loop
              - task
              - model
              - faked
              - metadata
              - createdAt
              properties:
                id:
                  type: string
                  format: uuid
                status:
                  $ref: '#/components/schemas/Status'
                loop:
                  type: string
                loopVersion:
                  type:
                  - integer
                  - 'null'
                  format: int32
                  description: The version of a scripted loop.
                task:
                  type: string
                model:
                  type: string
                agent:
                  oneOf:
                  - $ref: '#/components/schemas/Versioned'
                    description: The stored agent that the run uses, if it uses one.
                  - type: 'null'
                faked:
                  type: boolean
                  description: The replies came from the request's `fake`, not from a model.
                metadata:
                  type: object
                createdAt:
                  type: string
                  format: date-time
                finishedAt:
                  type:
                  - string
                  - 'null'
                  format: date-time
            description: A run without its steps, as lists show it.
        nextCursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor` for the next page. Null on the last one.
    Page_StoredAgent:
      type: object
      description: One page of a list.
      required:
      - items
      properties:
        items:
          type: array
          items:
            type: object
            description: One version of a stored agent.
            required:
            - name
            - version
            - createdAt
            - agent
            properties:
              name:
                type: string
              version:
                type: integer
                format: int32
              createdAt:
                type: string
                format: date-time
              agent:
                $ref: '#/components/schemas/Agent'
        nextCursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor` for the next page. Null on the last one.
    Page_Task:
      type: object
      description: One page of a list.
      required:
      - items
      properties:
        items:
          type: array
          items:
            type: object
            description: One task of a dataset, a comparison or a batch.
            required:
            - task
            properties:
              id:
                type:
                - string
                - 'null'
                description: The caller's name for the task, shown in reports.
              task:
                type: string
              expected:
                description: 'The right answer: text, a number or JSON. It is for scoring, and no loop sees it.'
              checks:
                type: array
                items:
                  $ref: '#/components/schemas/Check'
                description: Given to the loop, after the request's own.
              messages:
                type: array
                items:
                  $ref: '#/components/schemas/EarlierMessage'
                description: The conversation before the task.
              recordedTools:
                type: array
                items:
                  $ref: '#/components/schemas/ToolResult'
                description: Results from a past run, which stand in for the tools that gave them.
              metadata:
                type: object
                description: Added to the metadata of the task's runs.
            additionalProperties: false
        nextCursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor` for the next page. Null on the last one.
    Pending:
      type: object
      description: A tool call that waits for the caller.
      required:
      - id
      - kind
      - name
      - arguments
      properties:
        id:
          type: string
        kind:
          $ref: '#/components/schemas/PendingKind'
        name:
          type: string
        arguments: {}
        reason:
          type:
          - string
          - 'null'
          description: Why the tool asks for approval, when it said.
        approved:
          type: boolean
          description: A person has approved this call already.
        expiresAt:
          type:
          - string
          - 'null'
          format: date-time
          description: Unanswered by then, the run fails as `wait_expired`.
    PendingKind:
      type: string
      enum:
      - result
      - approval
    Percentiles:
      type: object
      required:
      - p50
      - p95
      - p99
      properties:
        p50:
          type: number
          format: double
        p95:
          type: number
          format: double
        p99:
          type: number
          format: double
    Problem:
      type: object
      required:
      - type
      - title
      - status
      - code
      - detail
      properties:
        type:
          type: string
        title:
          type: string
        status:
          type: integer
          format: int32
          minimum: 0
        code:
          type: string
          description: Stable, for programs.
        detail:
          type: string
          description: The cause and the remedy, for people.
        path:
          type:
          - string
          - 'null'
          description: The field at fault, such as `agent.tools[0].name`.
    Progress:
      allOf:
      - $ref: '#/components/schemas/Spend'
        description: What the ended runs spent, the judge's included.
      - type: object
        required:
        - total
        - finished
        - failed
        - skipped
        properties:
          total:
            type: integer
            minimum: 0
          finished:
            type: integer
            description: Ended and scored, the failed ones included.
            minimum: 0
          failed:
            type: integer
            minimum: 0
          skipped:
            type: integer
            description: Left out by `earlyStop`, the budget or a cancellation.
            minimum: 0
      description: Counts of runs, without the judge's.
    Promotion:
      type: object
      description: Makes a variant the default of a stored agent.
      properties:
        variant:
          type:
          - string
          - 'null'
          description: 'Default: the one that the verdict recommends.'
        agent:
          type:
          - string
          - 'null'
          description: 'Default: the stored agent that the comparison used.'
      additionalProperties: false
    Range_Cost:
      type: object
      required:
      - low
      - high
      properties:
        low:
          type: number
          format: double
          description: An amount in dollars.
        high:
          type: number
          format: double
          description: An amount in dollars.
    Range_u64:
      type: object
      required:
      - low
      - high
      properties:
        low:
          type: integer
          format: int64
          minimum: 0
        high:
          type: integer
          format: int64
          minimum: 0
    Report:
      type: object
      required:
      - results
      - failures
      - scores
      - summary
      - variants
      - differences
      - pareto
      - notes
      - spend
      - tasks
      properties:
        task:
          type:
          - string
          - 'null'
          description: Set when there is one task, done once. `results` and `scores` are filled only then.
        results:
          type: object
          description: The run of each variant that succeeded.
          additionalProperties:
            $ref: '#/components/schemas/Run'
          propertyNames:
            type: string
        failures:
          type: object
          description: Why a variant's runs failed.
          additionalProperties:
            type: string
          propertyNames:
            type: string
        judgeFailure:
          type:
          - string
          - 'null'
        scores:
          type: object
          additionalProperties:
            $ref: '#/components/schemas/Score'
          propertyNames:
            type: string
        summary:
          $ref: '#/components/schemas/Summary'
        metric:
          oneOf:
          - $ref: '#/components/schemas/Metric'
            description: What `quality` measures. Null when nothing scored the answers.
          - type: 'null'
        variants:
          type: object
          additionalProperties:
            $ref: '#/components/schemas/VariantStats'
          propertyNames:
            type: string
        differences:
          type: array
          items:
            $ref: '#/components/schemas/Difference'
          description: The leading variant against each of the others.
        pareto:
          type: array
          items:
            type: string
          description: The variants that no other matches in both cost and quality, cheapest first.
        verdict:
          oneOf:
          - $ref: '#/components/schemas/Verdict'
            description: Null for one task done once, and for a batch.
          - type: 'null'
        gate:
          oneOf:
          - $ref: '#/components/schemas/GateResult'
          - type: 'null'
        judge:
          oneOf:
          - $ref: '#/components/schemas/JudgeStats'
          - type: 'null'
        stopped:
          oneOf:
          - $ref: '#/components/schemas/Stopped'
            description: Why the report is partial.
          - type: 'null'
        notes:
          type: array
          items:
            type: string
          description: What a reader should know before trusting the figures.
        spend:
          $ref: '#/components/schemas/Spend'
          description: Everything that the job spent, the judge included.
        tasks:
          type: array
          items:
            $ref: '#/components/schemas/TaskResult'
          description: Every task with its answers in full, in the order given. Webhooks leave it out.
    ResumeRequest:
      type: object
      required:
      - answers
      properties:
        answers:
          type: array
          items:
            $ref: '#/components/schemas/CallerAnswer'
          description: For any or all of the run's `pending` calls.
      additionalProperties: false
    RetryRequest:
      type: object
      properties:
        limits:
          $ref: '#/components/schemas/Limits'
          description: Take the place of the run's own. What it has spent still counts; its time starts afresh.
          default: {}
      additionalProperties: false
    Role:
      type: string
      description: The part that a model plays in a loop.
      enum:
      - agent
      - planner
      - reviewer
      - judge
    RuleStats:
      type: object
      required:
      - rule
      - checked
      - failed
      - failureRate
      properties:
        rule:
          type: string
        checked:
          type: integer
          description: The answers that were held to the rule.
          minimum: 0
        failed:
          type: integer
          minimum: 0
        failureRate:
          type: number
          format: double
    Run:
      allOf:
      - $ref: '#/components/schemas/RunSummary'
      - type: object
        required:
        - steps
        properties:
          steps:
            type: array
            items:
              $ref: '#/components/schemas/Step'
    RunError:
      type: object
      description: Why a run, or one of its calls, failed.
      required:
      - code
      - message
      properties:
        code:
          $ref: '#/components/schemas/ErrorCode'
        message:
          type: string
    RunRequest:
      type: object
      description: What a caller asks for. Only `task` is required.
      required:
      - task
      properties:
        task:
          type: string
        loop:
          type:
          - string
          - 'null'
          description: 'Default: the agent''s loop, else the service''s.'
        agent:
          oneOf:
          - $ref: '#/components/schemas/AgentRef'
            description: 'Default: a general assistant.'
          - type: 'null'
        model:
          type:
          - string
          - 'null'
          description: Takes the place of the agent's model.
        messages:
          type: array
          items:
            $ref: '#/components/schemas/EarlierMessage'
          description: The conversation before the task.
        attachments:
          type: array
          items:
            $ref: '#/components/schemas/Attachment'
        options:
          type: object
          description: The loop's options; `GET /loops` has their schemas.
        checks:
          type: array
          items:
            $ref: '#/components/schemas/Check'
        limits:
          $ref: '#/components/schemas/Limits'
        stream:
          type: boolean
          description: Send the agent's text to the events route as it is written.
        webhook:
          type:
          - string
          - 'null'
          format: uri
        metadata:
          type: object
          description: The caller's own; returned with the run and sent to its tools.
        fake:
          oneOf:
          - $ref: '#/components/schemas/Fake'
          - type: 'null'
        allowSideEffects:
          type: boolean
          description: Let a loop that samples, such as `best-of-n`, call tools with side effects.
      additionalProperties: false
    RunSummary:
      allOf:
      - $ref: '#/components/schemas/Outcome'
      - type: object
        required:
        - id
        - status
        - loop
        - task
        - model
        - faked
        - metadata
        - createdAt
        properties:
          id:
            type: string
            format: uuid
          status:
            $ref: '#/components/schemas/Status'
          loop:
            type: string
          loopVersion:
            type:
            - integer
            - 'null'
            format: int32
            description: The version of a scripted loop.
          task:
            type: string
          model:
            type: string
          agent:
            oneOf:
            - $ref: '#/components/schemas/Versioned'
              description: The stored agent that the run uses, if it uses one.
            - type: 'null'
          faked:
            type: boolean
            description: The replies came from the request's `fake`, not from a model.
          metadata:
            type: object
          createdAt:
            type: string
            format: date-time
          finishedAt:
            type:
            - string
            - 'null'
            format: date-time
      description: A run without its steps, as lists show it.
    Score:
      type: object
      required:
      - score
      - reason
      properties:
        score:
          type: integer
          format: int32
          description: From 1 to 10.
          minimum: 0
        reason:
          type: string
    ScriptDefinition:
      type: object
      description: 'A scripted loop: its source, and what the source exports besides its function.'
      properties:
        script:
          type: string
          default: ''
        description:
          type: string
          default: ''
        options:
          description: The JSON Schema of its options. Without one, any are accepted.
        samples:
          type: boolean
          description: It does the task several times side by side, so tools with side effects are mocked or refused.
          default: false
    ScriptRequest:
      type: object
      required:
      - script
      properties:
        script:
          type: string
          description: A JavaScript module whose default export is the loop.
      additionalProperties: false
    SigningSecret:
      type: object
      required:
      - secret
      properties:
        secret:
          type: string
          description: '`whsec_…`, as any Standard Webhooks library takes it.'
    Speaker:
      type: string
      enum:
      - system
      - user
      - assistant
      - tool
    Spend:
      allOf:
      - $ref: '#/components/schemas/Usage'
      - type: object
        required:
        - pricedCost
        - modelCalls
        properties:
          cost:
            oneOf:
            - $ref: '#/components/schemas/Cost'
              description: Dollars; null when any call has no price.
            - type: 'null'
          pricedCost:
            $ref: '#/components/schemas/Cost'
            description: Dollars spent on the calls that have a price.
          modelCalls:
            type: integer
            format: int32
            minimum: 0
      description: What some model calls used.
    Status:
      type: string
      enum:
      - queued
      - running
      - waiting
      - succeeded
      - failed
      - cancelled
    Step:
      type: object
      description: Something that a loop did, as shown to the caller.
      required:
      - type
      - content
      properties:
        type:
          type: string
        content:
          type: string
      additionalProperties:
        description: Fields of this type of step, such as a tool's `name` or a review's `score`.
    Stopped:
      type: string
      enum:
      - budget_reached
      - spend_cap_reached
      - runs_deleted
      - cancelled
    StoredAgent:
      type: object
      description: One version of a stored agent.
      required:
      - name
      - version
      - createdAt
      - agent
      properties:
        name:
          type: string
        version:
          type: integer
          format: int32
        createdAt:
          type: string
          format: date-time
        agent:
          $ref: '#/components/schemas/Agent'
    StoredScript:
      allOf:
      - $ref: '#/components/schemas/ScriptDefinition'
      - type: object
        required:
        - name
        - version
        - createdAt
        properties:
          name:
            type: string
          version:
            type: integer
            format: int32
          createdAt:
            type: string
            format: date-time
      description: One version of a scripted loop.
    Summary:
      type: object
      description: Who led in this data. Whether the lead in quality is more than chance is for the verdict to say.
      properties:
        cheapest:
          type:
          - string
          - 'null'
          description: By dollars an answer when every variant has a price, else by tokens.
        fastest:
          type:
          - string
          - 'null'
          description: By median time, without time spent queued or throttled.
        best:
          type:
          - string
          - 'null'
    Task:
      type: object
      description: One task of a dataset, a comparison or a batch.
      required:
      - task
      properties:
        id:
          type:
          - string
          - 'null'
          description: The caller's name for the task, shown in reports.
        task:
          type: string
        expected:
          description: 'The right answer: text, a number or JSON. It is for scoring, and no loop sees it.'
        checks:
          type: array
          items:
            $ref: '#/components/schemas/Check'
          description: Given to the loop, after the request's own.
        messages:
          type: array
          items:
            $ref: '#/components/schemas/EarlierMessage'
          description: The conversation before the task.
        recordedTools:
          type: array
          items:
            $ref: '#/components/schemas/ToolResult'
          description: Results from a past run, which stand in for the tools that gave them.
        metadata:
          type: object
          description: Added to the metadata of the task's runs.
      additionalProperties: false
    TaskResult:
      type: object
      required:
      - number
      - task
      - disagreement
      - answers
      properties:
        number:
          type: integer
          description: The task's place in the request, from 1.
          minimum: 0
        id:
          type:
          - string
          - 'null'
        task:
          type: string
        expected: {}
        disagreement:
          type: boolean
          description: Some variants passed it more often than others.
        answers:
          type: array
          items:
            $ref: '#/components/schemas/Answer'
          description: Empty for a task that was never run.
    Tool:
      type: object
      description: A function that the agent may call. With a `url` the service calls it; without, the caller does.
      required:
      - name
      properties:
        name:
          type: string
        description:
          type: string
        parameters:
          description: The arguments' JSON Schema. Absent for a tool that takes none.
        url:
          type:
          - string
          - 'null'
          format: uri
        headers:
          $ref: '#/components/schemas/IndexMap'
          description: Sent with each call, and never returned by the API.
        readOnly:
          type: boolean
          description: The tool changes nothing, so it may be called again freely.
        idempotent:
          type: boolean
          description: The tool honours `Idempotency-Key`, so an interrupted call may be sent again.
        requiresApproval:
          type: boolean
        timeoutSeconds:
          type:
          - number
          - 'null'
          format: double
          description: Default 30.
        mockOutput:
          description: Stands in for the tool in comparisons and `best-of-n`.
      additionalProperties: false
    ToolCall:
      type: object
      description: A model's request for a tool.
      required:
      - id
      - name
      - arguments
      properties:
        id:
          type: string
          description: The provider's id, unique within its turn only.
        name:
          type: string
        arguments:
          description: An object, or the model's text when that was not JSON.
    ToolCallLog:
      allOf:
      - $ref: '#/components/schemas/ToolResult'
      - type: object
        required:
        - position
        - latencyMs
        properties:
          position:
            type: integer
            description: The call's place among the run's events.
            minimum: 0
          latencyMs:
            type: number
            format: double
    ToolResult:
      type: object
      description: A finished tool call.
      required:
      - name
      - arguments
      - status
      - content
      properties:
        name:
          type: string
        arguments:
          description: As they were sent, after any edit by the approver.
        status:
          $ref: '#/components/schemas/ToolStatus'
        content:
          type: string
          description: What the model is told.
        truncated:
          type: boolean
          description: The tool returned more than a model is shown.
    ToolStatus:
      type: string
      enum:
      - succeeded
      - failed
      - rejected
      - unknown
      - repeated
      - mocked
    Usage:
      type: object
      description: Token counts. The two totals include the cached and the reasoning tokens.
      required:
      - inputTokens
      - outputTokens
      properties:
        inputTokens:
          type: integer
          format: int64
          minimum: 0
        outputTokens:
          type: integer
          format: int64
          minimum: 0
        cacheReadTokens:
          type: integer
          format: int64
          minimum: 0
        cacheWriteTokens:
          type: integer
          format: int64
          minimum: 0
        reasoningTokens:
          type: integer
          format: int64
          minimum: 0
    VariantRequest:
      type: object
      description: One contender. What it leaves out comes from the request.
      required:
      - name
      properties:
        name:
          type: string
        loop:
          type:
          - string
          - 'null'
        model:
          type:
          - string
          - 'null'
        agent:
          oneOf:
          - $ref: '#/components/schemas/AgentRef'
          - type: 'null'
        instructions:
          type:
          - string
          - 'null'
          description: Takes the place of the agent's instructions.
        options:
          type: object
        fake:
          oneOf:
          - $ref: '#/components/schemas/Fake'
          - type: 'null'
      additionalProperties: false
    VariantStats:
      allOf:
      - $ref: '#/components/schemas/Spend'
        description: All the variant's runs, without the judge.
      - type: object
        required:
        - loop
        - model
        - runs
        - failed
        - passed
        - scoredTasks
        - rules
        properties:
          loop:
            type: string
          model:
            type: string
          runs:
            type: integer
            minimum: 0
          failed:
            type: integer
            minimum: 0
          passed:
            type: integer
            minimum: 0
          scoredTasks:
            type: integer
            description: The tasks that have a result; the intervals count these, not the runs.
            minimum: 0
          passRate:
            type:
            - number
            - 'null'
            format: double
          passRateInterval:
            type:
            - array
            - 'null'
            items:
              type: number
              format: double
            description: 95%, as `[low, high]`.
          meanScore:
            type:
            - number
            - 'null'
            format: double
            description: Of the answers that the judge scored, from 1 to 10.
          quality:
            type:
            - number
            - 'null'
            format: double
          qualityInterval:
            type:
            - array
            - 'null'
            items:
              type: number
              format: double
          costPerAnswer:
            oneOf:
            - $ref: '#/components/schemas/Cost'
              description: '`cost` over the runs that gave an answer.'
            - type: 'null'
          tokensPerAnswer:
            type:
            - number
            - 'null'
            format: double
          costPerPass:
            oneOf:
            - $ref: '#/components/schemas/Cost'
            - type: 'null'
          latencyMs:
            oneOf:
            - $ref: '#/components/schemas/Percentiles'
              description: Of the runs that gave an answer, without time spent queued or throttled.
            - type: 'null'
          rules:
            type: array
            items:
              $ref: '#/components/schemas/RuleStats'
            description: How often each check and each of `self-refine`'s rules was broken, worst first.
          droppedAfter:
            type:
            - integer
            - 'null'
            description: The number of tasks after which `earlyStop` dropped the variant.
            minimum: 0
    Verdict:
      type: object
      required:
      - outcome
      - reason
      - margin
      properties:
        outcome:
          $ref: '#/components/schemas/VerdictOutcome'
        winner:
          type:
          - string
          - 'null'
          description: Named only when the data shows that it answers better than every other variant.
        recommended:
          type:
          - string
          - 'null'
          description: The winner, or the cheapest variant of a tie.
        reason:
          type: string
        tasksNeeded:
          type:
          - integer
          - 'null'
          description: About how many tasks in all would settle an inconclusive comparison.
          minimum: 0
        margin:
          type: number
          format: double
          description: The largest difference that counts as a tie.
    VerdictOutcome:
      type: string
      enum:
      - winner
      - tie
      - inconclusive
    Versioned:
      type: object
      required:
      - name
      - version
      properties:
        name:
          type: string
        version:
          type: integer
          format: int32
  securitySchemes:
    apiKey:
      type: http
      scheme: bearer
security:
- apiKey: []
- {}
