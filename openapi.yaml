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
    Cost:
      type: number
      format: double
      description: An amount in dollars.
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
      - timed_out
      - wait_expired
      - fake_exhausted
      - tool_unavailable
      - script_failed
      - replay_mismatch
      - crashed
      - internal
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
