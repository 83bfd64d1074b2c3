//! Flags and variables, under every name.
#![no_main]

use std::ffi::{CStr, CString};
use std::time::Duration;

use jobinit::settings::{self, Name, Refusal, Request};
use jobinit::sys::Signal;
use libfuzzer_sys::fuzz_target;

type Words = Vec<Vec<u8>>;
type Variables = Vec<(&'static str, Vec<u8>)>;
/// How to spell it, which flag or variable it is, and its value.
type Item<'a> = (u8, u8, &'a [u8]);

/// Bytes from 0x80 stand for these, so that the fuzzer need not guess them.
const TOKENS: [&str; 21] = [
    "none", "ms", "1m30s", "1.5", "TERM", "SIG", "RTMIN+", "RTMAX-", "KILL", "15:3", ":0", "true",
    "off", "--", "--help", "-V", " minutes", "sec", "“", "”", "\u{feff}",
];

fuzz_target!(|input: (u8, bool, u32, Vec<Item>)| {
    let (name, is_init, millis, items) = input;
    let name = &Name::ALL[usize::from(name) % Name::ALL.len()];
    let (words, variables) = spell(name, &items);

    let outcome = read(name, &words, &variables, is_init);
    if name.plain.is_some() && !is_init {
        let mut own = variables.clone();
        own.retain(|(key, _)| !key.starts_with("JOBINIT_"));
        assert_eq!(outcome, read(name, &words, &own, is_init), "a swap heeded JOBINIT_*");
    }
    if let Some((_, option, value)) = items.first() {
        a_flag_and_its_variable_agree(*option, &expand(value));
    }
    a_duration_reads_back(millis);
});

fn expand(value: &[u8]) -> Vec<u8> {
    let token = |byte: u8| TOKENS.get(usize::from(byte.checked_sub(0x80)?));
    let expand = |&byte: &u8| token(byte).map_or(vec![byte], |token| token.as_bytes().to_vec());
    value.iter().filter(|&&byte| byte != 0).flat_map(expand).collect()
}

fn spell(name: &Name, items: &[Item]) -> (Words, Variables) {
    let own = Name::OWN.flags.iter().map(|flag| flag.variable);
    let own = own.chain(["JOBINIT_CANCEL_GUARD", "JOBINIT_CANCEL_TIMEOUT"]);
    let keys: Vec<_> = own.chain(name.variables.iter().map(|(key, _)| *key)).collect();
    let (mut words, mut variables) = (Words::new(), Variables::new());
    for &(form, which, value) in items {
        let flag = &name.flags[usize::from(which) % name.flags.len()];
        let long = format!("--{}", flag.long).into_bytes();
        let short = flag.short.map_or(long.clone(), |short| format!("-{short}").into_bytes());
        let value = expand(value);
        match form % 7 {
            0 => words.push(value),
            1 => words.push(long),
            2 => words.push(short),
            3 => words.push([&long[..], b"=", &value].concat()),
            4 => words.push([short, value].concat()),
            5 => words.extend([short, value]),
            _ => variables.push((keys[usize::from(which) % keys.len()], value)),
        }
    }
    (words, variables)
}

/// Checks what holds of any outcome, and describes it so that two can be compared.
fn read(
    name: &'static Name,
    words: &[Vec<u8>],
    variables: &Variables,
    is_init: bool,
) -> Result<String, String> {
    let words: Vec<_> = words.iter().map(|word| CString::new(&word[..]).unwrap()).collect();
    let arguments: Vec<_> = [c"init"].into_iter().chain(words.iter().map(|word| &**word)).collect();
    let variable = |key: &str| Some(variables.iter().find(|(known, _)| *known == key)?.1.clone());
    let request = settings::read(name, &arguments, &variable, is_init).map_err(
        |Refusal { reason, .. }| {
            assert!(!reason.is_empty() && !reason.contains(char::is_control), "{reason:?}");
            reason
        },
    )?;
    Ok(match request {
        Request::Run(settings, command) => {
            the_command_is_as_typed(name, &arguments[1..], &command);
            format!("run {command:?} {}", describe(&settings))
        }
        Request::Pause(settings) => format!("pause {}", describe(&settings)),
        Request::Probe(texts) => format!("probe {texts:?}"),
        Request::Explain => "explain".into(),
        Request::Install(paths) => format!("install {paths:?}"),
        Request::GitlabStage(settings, shell) => format!("stage {shell} {}", describe(&settings)),
        Request::GitlabGuard(settings, shell) => format!("guard {shell} {}", describe(&settings)),
        Request::Print { text, .. } => text,
    })
}

fn the_command_is_as_typed(name: &Name, words: &[&CStr], command: &[&CStr]) {
    let with_dashes = [&command[..1], &[c"--"], &command[1..]].concat();
    assert!(words.ends_with(command) || (name.gnu_getopt && words.ends_with(&with_dashes)));
    if !words[0].to_bytes().starts_with(b"-") && !name.gnu_getopt {
        assert_eq!(words, command, "a word after the command was taken for a flag");
    }
}

fn describe(settings: &settings::Settings) -> String {
    assert!(!settings.is_stop_signal(Signal::KILL) && !settings.is_stop_signal(Signal::STOP));
    let signals = Signal::all().map(|it| (settings.forwarded(it), settings.is_stop_signal(it)));
    let remapped = (0..256).filter(|&code| settings.exit_status(code) != code);
    format!(
        "{:?}",
        (
            (settings.single_child, settings.wait_for_all, settings.bypass, settings.verbose),
            (settings.grace, settings.linger, settings.stop_delay, settings.subreaper),
            (settings.parents_first, settings.takes_image_stop_signal),
            (&settings.hold_while, &settings.pre_stop, &settings.termination_log),
            (settings.parent_death, signals.collect::<Vec<_>>(), remapped.collect::<Vec<_>>()),
        )
    )
}

fn a_flag_and_its_variable_agree(option: u8, value: &[u8]) {
    let options: Vec<_> = Name::OWN.flags.iter().filter(|flag| !flag.variable.is_empty()).collect();
    let option = options[usize::from(option) % options.len()];
    let command = [b"job".to_vec()];
    let by_variable =
        |value: &[u8]| read(Name::OWN, &command, &vec![(option.variable, value.to_vec())], true);

    let outcome = by_variable(value);
    assert!(outcome.as_ref().err().is_none_or(|refusal| refusal.contains(option.variable)));
    let outcome = outcome.ok();
    assert_eq!(outcome, by_variable(&[b" \t", value, b" \r"].concat()).ok());
    if option.takes.trim(value).is_empty() {
        return assert_eq!(outcome, read(Name::OWN, &command, &Vec::new(), true).ok());
    }

    let definition = settings::definition();
    let argument = definition.get_arguments().find(|it| it.get_long() == Some(option.long));
    let kind = argument.and_then(|argument| argument.get_value_names()?.first());
    if kind.is_none_or(|kind| !["PATH", "SCRIPT"].contains(&kind.as_str())) {
        assert_eq!(outcome, by_variable(&value.to_ascii_uppercase()).ok());
    }
    if kind.is_some() {
        let words = [format!("--{}", option.long).into_bytes(), value.to_vec(), b"job".to_vec()];
        let beaten = vec![(option.variable, b"7".to_vec())];
        assert_eq!(outcome, read(Name::OWN, &words, &beaten, true).ok());
    }
}

fn a_duration_reads_back(millis: u32) {
    let (seconds, rest) = (millis / 1000, millis % 1000);
    for text in [
        format!("{millis}ms"),
        format!("{seconds}.{rest:03}"),
        format!("{}h {}m{}.{rest:03} S", seconds / 3600, seconds / 60 % 60, seconds % 60),
    ] {
        let variable = |key: &str| (key == "JOBINIT_GRACE").then(|| text.clone().into_bytes());
        let request = settings::read(Name::OWN, &[c"init", c"job"], &variable, true);
        let Ok(Request::Run(settings, _)) = request else { panic!("{text} was refused") };
        assert_eq!(settings.grace, Some(Duration::from_millis(millis.into())), "{text}");
    }
}
