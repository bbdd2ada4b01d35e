use super::*;

fn config(file: &str, variables: &[(&str, &str)]) -> Result<ProvidersConfig> {
    ProvidersConfig::new(File::parse(file)?, &variables.iter().copied().collect())
}

fn refusal(file: &str, variables: &[(&str, &str)]) -> String {
    format!("{:#}", config(file, variables).err().expect("a refusal"))
}

fn provider<'a>(config: &'a ProvidersConfig, name: &str) -> &'a ProviderSettings {
    config.providers.iter().find(|provider| provider.name == name).unwrap()
}

#[test]
fn a_key_alone_enables_each_preset_and_gives_a_default_model() {
    for preset in &PRESETS {
        let config = config("", &[(&format!("{}_API_KEY", preset.name.to_uppercase()), "key")]).unwrap();
        assert_eq!(provider(&config, preset.name).base_url, Url::parse(preset.base_url).unwrap());
        assert_eq!(provider(&config, preset.name).protocol, preset.protocol);
        assert_eq!(config.default_model, Some(format!("{}/{}", preset.name, preset.default_model)));
    }
}

#[test]
fn a_custom_openai_url_needs_no_key_and_speaks_chat_unless_told_otherwise() {
    let url = ("OPENAI_BASE_URL", "http://127.0.0.1:1/v1");
    let plain = config("", &[url]).unwrap();
    assert_eq!(provider(&plain, "openai").protocol, Protocol::Chat);
    assert_eq!(plain.default_model, None);
    let told = config("", &[url, ("AGENT_LOOPS_OPENAI_PROTOCOL", "responses")]).unwrap();
    assert_eq!(provider(&told, "openai").protocol, Protocol::Responses);
}

#[test]
fn ollama_is_local_without_a_key_and_takes_its_address_with_or_without_v1() {
    assert_eq!(provider(&config("", &[]).unwrap(), "ollama").base_url.as_str(), LOCAL_OLLAMA);
    for url in ["http://gpu:11434", "http://gpu:11434/", "http://gpu:11434/v1/"] {
        let config = config("", &[("OLLAMA_BASE_URL", url)]).unwrap();
        assert_eq!(provider(&config, "ollama").base_url.as_str(), "http://gpu:11434/v1");
    }
}

#[test]
fn the_template_is_valid_as_written_and_with_every_example_turned_on() {
    assert!(config(TEMPLATE, &[]).unwrap().prices.is_empty());
    let lines: Vec<&str> = TEMPLATE.lines().map(|line| line.strip_prefix("# ").unwrap_or(line)).collect();
    // As Notepad saves it.
    let file = format!("\u{feff}{}", lines.join("\r\n"));
    let config = config(&file, &[("OPENAI_API_KEY", "key")]).unwrap();
    assert_eq!(provider(&config, "openai").max_concurrency, NonZeroU32::new(200));
    assert_eq!(provider(&config, "local").protocol, Protocol::Chat);
    assert_eq!(config.keyless["azure"], "AZURE_OPENAI_API_KEY");
    assert_eq!(config.prices.len(), 3);
}

#[test]
fn a_mistake_is_named_and_a_pasted_key_is_not_repeated() {
    for (file, cause) in [
        ("[providers.openai]\napi_key = \"sk-secret\"", "line 2: unknown field `api_key`"),
        ("[providers.openai]\napi_key_env = \"sk-secret\"", "not the key itself"),
        ("[providers.mine]\nbase_url = \"https://me:sk-secret@host/\"", "no user or password"),
        ("[providers.mine]\nbase_url = \"localhost:8080\"", "must start with http://"),
        ("[providers.opnai]\nretries = 1", "[providers.opnai]: `base_url` is required"),
        ("[providers.openai]\nmax_concurrency = 0", "line 2"),
        ("[prices.\"gpt-5\"]\ninput = 1\noutput = 1", "must be `provider/model`"),
        ("[prices.\"openai/x\"]\ninput = 1", "give `input` and `output`"),
        ("[prices.\"openai/x\"]\ninput = -1\noutput = nan", "a price is from 0"),
    ] {
        let refusal = refusal(file, &[]);
        assert!(refusal.contains(cause) && !refusal.contains("sk-secret"), "{refusal}");
    }
    assert!(refusal("", &[("AGENT_LOOPS_OPENAI_PROTOCOL", "gemini")]).contains("`responses` or `chat`"));
}
