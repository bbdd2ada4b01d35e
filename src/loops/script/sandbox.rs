//! One script in its own JavaScript engine, which has no I/O and bounded time, memory and stack.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use rquickjs::context::intrinsic;
use rquickjs::{CatchResultExt, CaughtError, Context, Ctx, Function, Module, Object, Runtime, Value};
use tokio::sync::Semaphore;
use uuid::Uuid;

use crate::domain::{created_at, json};

/// What a script may compute in all, without the time that it awaits calls.
const MOST_TIME: Duration = Duration::from_secs(5);
const MOST_MEMORY: usize = 64 << 20;
const MOST_STACK: usize = 512 << 10;
const FILE_NAME: &str = "loop.js";

/// Scripts that compute at once. More than there are cores, so that a few endless ones hold up no other.
static THREADS: Semaphore = Semaphore::const_new(32);
static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

/// All but `performance` and `WeakRef`, which would differ on replay.
type Library = (
    intrinsic::Date,
    intrinsic::Eval,
    intrinsic::RegExpCompiler,
    intrinsic::RegExp,
    intrinsic::Json,
    intrinsic::Proxy,
    intrinsic::MapSet,
    intrinsic::TypedArrays,
    intrinsic::Promise,
);

/// Its errors are texts for the script's author.
pub struct Sandbox {
    context: Context,
    /// Microseconds after `EPOCH` at which the script is interrupted.
    deadline: Arc<AtomicU64>,
    time_left: Duration,
}

impl Sandbox {
    pub fn new() -> Result<Self, String> {
        let runtime = Runtime::new().map_err(|error| error.to_string())?;
        runtime.set_memory_limit(MOST_MEMORY);
        runtime.set_max_stack_size(MOST_STACK);
        let deadline = Arc::new(AtomicU64::new(u64::MAX));
        let watched = deadline.clone();
        runtime.set_interrupt_handler(Some(Box::new(move || {
            micros(Duration::ZERO) > watched.load(Ordering::Relaxed)
        })));
        let context = Context::custom::<Library>(&runtime).map_err(|error| error.to_string())?;
        Ok(Self { context, deadline, time_left: MOST_TIME })
    }

    /// Loads a script, and returns what it exports besides its function, as JSON.
    pub async fn inspect(&mut self, source: String) -> Result<String, String> {
        self.enter(move |ctx| {
            let exports = load(ctx, &source, Uuid::nil())?;
            let declared = Object::new(ctx.clone())?;
            for name in ["description", "options", "samples"] {
                declared.set(name, exports.get::<_, Value>(name)?)?;
            }
            ctx.json_stringify(declared)?.map_or_else(|| Ok(String::new()), |text| text.to_string())
        })
        .await
    }

    /// Calls the script's function, and returns its progress once it can go no further.
    pub async fn start(&mut self, source: String, run_id: Uuid, run: String) -> Result<String, String> {
        self.enter(move |ctx| {
            let exports = load(ctx, &source, run_id)?;
            host(ctx, "start")?.call::<_, ()>((exports, run))?;
            progress(ctx)
        })
        .await
    }

    /// Settles the script's oldest open request, and returns its progress.
    pub async fn settle(&mut self, outcome: String) -> Result<String, String> {
        self.enter(move |ctx| {
            host(ctx, "settle")?.call::<_, ()>((outcome,))?;
            progress(ctx)
        })
        .await
    }

    async fn enter(
        &mut self,
        work: impl FnOnce(&Ctx<'_>) -> rquickjs::Result<String> + Send + 'static,
    ) -> Result<String, String> {
        let thread = THREADS.acquire().await.map_err(|error| error.to_string())?;
        let (context, deadline, time_left) = (self.context.clone(), self.deadline.clone(), self.time_left);
        // Timed on its own thread, so that a busy service's delays are not held against the script.
        let working = tokio::task::spawn_blocking(move || {
            let (_thread, started) = (thread, Instant::now());
            deadline.store(micros(time_left), Ordering::Relaxed);
            let outcome = context.with(|ctx| work(&ctx).catch(&ctx).map_err(describe));
            (outcome, started.elapsed())
        });
        // The engine looks at the clock only now and then, and a slow built-in function can delay that.
        match tokio::time::timeout(time_left + MOST_TIME, working).await {
            Ok(Ok((outcome, took))) if took < time_left => {
                self.time_left -= took;
                outcome
            }
            Ok(Err(panic)) => Err(panic.to_string()),
            _ => {
                Err(format!("it computed for over {} seconds; look for an endless loop", MOST_TIME.as_secs()))
            }
        }
    }
}

fn micros(from_now: Duration) -> u64 {
    (EPOCH.elapsed() + from_now).as_micros() as u64
}

fn load<'js>(ctx: &Ctx<'js>, source: &str, run_id: Uuid) -> rquickjs::Result<Object<'js>> {
    ctx.eval::<(), _>(include_str!("host.js"))?;
    let (now, seed) =
        (created_at(run_id).timestamp_millis() as f64, (run_id.as_u128() % 2_147_483_646) as f64 + 1.0);
    host(ctx, "fix")?.call::<_, ()>((now, seed))?;

    let (module, evaluated) = Module::declare(ctx.clone(), FILE_NAME, source)?.eval()?;
    evaluated.finish::<()>()?;
    let exports = module.namespace()?;
    if !exports.get::<_, Value>("default")?.is_function() {
        return Err(rquickjs::Exception::throw_type(
            ctx,
            "it needs `export default async function (ctx) { … }`",
        ));
    }
    Ok(exports)
}

fn host<'js>(ctx: &Ctx<'js>, name: &str) -> rquickjs::Result<Function<'js>> {
    ctx.globals().get::<_, Object>("host")?.get(name)
}

fn progress(ctx: &Ctx<'_>) -> rquickjs::Result<String> {
    if let Err(error) = ctx.drain_jobs() {
        return Err(ctx.throw(error.into_value(ctx)?));
    }
    host(ctx, "take")?.call(())
}

fn describe(error: CaughtError<'_>) -> String {
    match error {
        CaughtError::Exception(error) => {
            let name: String = error.as_object().get("name").unwrap_or_default();
            let message = format!("{name}: {}", error.message().unwrap_or_default());
            with_line(&message, &error.stack().unwrap_or_default())
        }
        CaughtError::Value(value) if value.is_null() => "it ran out of memory".to_owned(),
        CaughtError::Error(rquickjs::Error::WouldBlock) => {
            "it awaits a promise that never settles".to_owned()
        }
        other => json::shorten(&other.to_string(), 1000).into_owned(),
    }
}

/// An error's message, with the script's line from its stack trace.
pub fn with_line(message: &str, stack: &str) -> String {
    let message = json::shorten(message, 1000);
    let place = stack.split_once(&format!("{FILE_NAME}:")).map(|(_, place)| place);
    match place.and_then(|place| place.split(|c: char| !c.is_ascii_digit()).next()) {
        Some(line) => format!("{message} (line {line})"),
        None => message.into_owned(),
    }
}
