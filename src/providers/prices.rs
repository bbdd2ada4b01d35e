//! What a call costs: the operator's price, else the provider's own bill, else the `genai-prices` table.

use std::collections::HashMap;
use std::sync::Once;
use std::time::{SystemTime, UNIX_EPOCH};

use genai_prices::{Calculator, PriceRequest, UsageKey};
use parking_lot::Mutex;

use crate::config::providers::{PriceOverride, ProviderSettings};
use crate::domain::{Cost, Rates, Usage};

/// Longer prompts may fall into a dearer tier, and are priced by the table itself.
const SHORT_PROMPT: u64 = 30_000;

/// Decoding the table takes tens of milliseconds, which start-up need not wait for.
pub fn load_table_in_background() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| drop(std::thread::Builder::new().spawn(Calculator::bundled)));
}

/// A misspelt `same_as` would leave its model without a price, and so outside every cost limit.
pub fn check_references(overrides: &HashMap<String, PriceOverride>) -> anyhow::Result<()> {
    for (model, other) in overrides.iter().filter_map(|(model, price)| Some((model, price.same_as.as_ref()?)))
    {
        anyhow::ensure!(
            Price::same_as(other).rates().is_some(),
            "in [prices.\"{model}\"]: `{other}` has no built-in price; correct it, or give `input` and `output`"
        );
    }
    Ok(())
}

/// The price of one model.
pub enum Price {
    Unknown,
    Fixed(Sheet),
    Listed(Listing),
}

/// Dollars per token.
#[derive(Clone, Copy)]
pub struct Sheet {
    input: f64,
    output: f64,
    cache_read: f64,
    cache_write: f64,
}

/// A model in the table. Its rates are read once a minute, since some change with the time of day.
pub struct Listing {
    provider: &'static str,
    model: String,
    current: Mutex<Option<Reading>>,
}

#[derive(Clone, Copy)]
struct Reading {
    minute: u64,
    sheet: Sheet,
    /// The sheet is the whole price of a short prompt: there is no fee per request, for instance.
    is_exact: bool,
}

impl Price {
    pub fn of(settings: &ProviderSettings, name: &str, overrides: &HashMap<String, PriceOverride>) -> Self {
        let given =
            [name, "*"].into_iter().find_map(|name| overrides.get(&format!("{}/{name}", settings.name)));
        match given {
            Some(PriceOverride { same_as: Some(other), .. }) => Self::same_as(other),
            Some(given) => {
                let per_token = |dollars: Option<f64>| dollars.or(given.input).unwrap_or_default() / 1e6;
                Self::Fixed(Sheet {
                    input: per_token(given.input),
                    output: per_token(given.output),
                    cache_read: per_token(given.cache_read),
                    cache_write: per_token(given.cache_write),
                })
            }
            None => Self::listed(&settings.name, Some(settings.base_url.as_str()), name),
        }
    }

    fn same_as(model: &str) -> Self {
        model.split_once('/').map_or(Self::Unknown, |(provider, name)| Self::listed(provider, None, name))
    }

    /// The URL decides before the name does: `OPENAI_BASE_URL` may point at another vendor.
    fn listed(provider: &str, url: Option<&str>, model: &str) -> Self {
        let find = |id, url| Calculator::bundled().find_provider(id, url).ok().flatten();
        let Some(provider) = find(None, url).or_else(|| find(Some(provider), None)) else {
            return Self::Unknown;
        };
        let model = model.trim_start_matches("models/").to_owned();
        let listing = Listing { provider: provider.id(), model, current: Mutex::new(None) };
        if listing.reading().is_some() { Self::Listed(listing) } else { Self::Unknown }
    }

    pub fn rates(&self) -> Option<Rates> {
        let sheet = match self {
            Self::Unknown => return None,
            Self::Fixed(sheet) => *sheet,
            Self::Listed(listing) => listing.reading()?.sheet,
        };
        Some(Rates { input: sheet.input, output: sheet.output })
    }

    /// `billed` is what the provider says that it charged.
    pub fn cost(&self, usage: &Usage, billed: Option<f64>) -> Option<Cost> {
        let dollars = match (self, billed) {
            (Self::Fixed(sheet), _) => sheet.dollars(usage),
            (_, Some(billed)) => billed,
            (Self::Unknown, None) => return None,
            (Self::Listed(listing), None) => match listing.reading()? {
                Reading { sheet, is_exact: true, .. } if usage.input_tokens <= SHORT_PROMPT => {
                    sheet.dollars(usage)
                }
                _ => listing.look_up(usage)?,
            },
        };
        Some(dollars.into())
    }
}

impl Sheet {
    fn dollars(&self, usage: &Usage) -> f64 {
        let uncached = usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens;
        uncached as f64 * self.input
            + usage.cache_read_tokens as f64 * self.cache_read
            + usage.cache_write_tokens as f64 * self.cache_write
            + usage.output_tokens as f64 * self.output
    }
}

impl Listing {
    fn reading(&self) -> Option<Reading> {
        let minute = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() / 60;
        let mut current = self.current.lock();
        if current.is_none_or(|reading| reading.minute != minute) {
            *current = self.read(minute);
        }
        *current
    }

    fn read(&self, minute: u64) -> Option<Reading> {
        let per_token = |usage: Usage| Some(self.look_up(&usage)? / 1000.0);
        let prompt = Usage { input_tokens: 1000, ..Usage::default() };
        let sheet = Sheet {
            input: per_token(prompt)?,
            output: per_token(Usage { output_tokens: 1000, ..Usage::default() })?,
            cache_read: per_token(Usage { cache_read_tokens: 1000, ..prompt })?,
            cache_write: per_token(Usage { cache_write_tokens: 1000, ..prompt })?,
        };
        let mixed = Usage {
            input_tokens: SHORT_PROMPT,
            output_tokens: 7000,
            cache_read_tokens: 5000,
            cache_write_tokens: 3000,
            reasoning_tokens: 2000,
        };
        Some(Reading {
            minute,
            sheet,
            is_exact: (self.look_up(&mixed)? - sheet.dollars(&mixed)).abs() < 1e-10,
        })
    }

    fn look_up(&self, usage: &Usage) -> Option<f64> {
        let counts = genai_prices::Usage::from([
            (UsageKey::INPUT_TOKENS, usage.input_tokens as f64),
            (UsageKey::OUTPUT_TOKENS, usage.output_tokens as f64),
            (UsageKey::CACHE_READ_TOKENS, usage.cache_read_tokens as f64),
            (UsageKey::CACHE_WRITE_TOKENS, usage.cache_write_tokens as f64),
            (UsageKey::OUTPUT_REASONING_TOKENS, usage.reasoning_tokens as f64),
        ]);
        let request = PriceRequest::new(&self.model, &counts).with_provider_id(self.provider);
        Some(genai_prices::calculate(&request).ok()?.total_price)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cost(provider: &str, url: Option<&str>, model: &str, usage: Usage) -> Option<f64> {
        Price::listed(provider, url, model).cost(&usage, None).map(Cost::dollars)
    }

    #[test]
    fn cached_tokens_and_long_prompts_have_their_own_rates() {
        let cached = Usage {
            input_tokens: 10_000,
            output_tokens: 1000,
            cache_read_tokens: 6000,
            cache_write_tokens: 3000,
            reasoning_tokens: 400,
        };
        // $1 in, $0.10 read, $1.25 written and $5 out, per million.
        assert_eq!(cost("anthropic", None, "claude-haiku-4-5", cached), Some(0.01035));
        let long = Usage { input_tokens: 300_000, ..Usage::default() };
        // $2.50 above 200,000 tokens, and $1.25 below.
        assert_eq!(cost("gemini", None, "gemini-2.5-pro", long), Some(0.75));
    }

    #[test]
    fn a_reference_to_a_model_without_a_price_is_refused() {
        let check = |other: &str| {
            check_references(&toml::from_str(&format!("'azure/bot' = {{ same_as = '{other}' }}")).unwrap())
        };
        assert!(check("openai/gpt-5-mini").is_ok());
        assert!(
            check("openai/gtp-5").unwrap_err().to_string().contains("`openai/gtp-5` has no built-in price")
        );
    }

    #[test]
    fn the_url_names_the_vendor_and_an_unknown_model_has_no_price() {
        let usage = Usage { input_tokens: 1000, ..Usage::default() };
        let groq = Some("https://api.groq.com/openai/v1");
        assert_eq!(cost("openai", groq, "openai/gpt-oss-120b", usage), Some(0.00015));
        assert_eq!(cost("xai", None, "grok-4.3", usage), Some(0.00125));
        assert_eq!(cost("openai", Some("http://127.0.0.1:1/v1"), "smollm2", usage), None);
        assert_eq!(cost("ollama", Some("http://127.0.0.1:1/v1"), "gpt-oss-20b", usage), None);
    }
}
