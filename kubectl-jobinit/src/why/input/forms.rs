//! What kind of output a line begins.

use super::rows;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Json,
    Yaml,
    /// An audit table, as Azure's portal exports it.
    Csv,
    /// From `kubectl describe`, up to its events.
    Description,
    /// One event, from a table or a description.
    Row,
    /// The command that printed what follows.
    Command,
    /// A blank line, a table's heading, a comment or a Markdown fence.
    Filler,
    Unknown,
}

impl Form {
    /// The line is trimmed.
    pub fn opened_by(line: &str, follows_a_row: bool) -> Self {
        if opens_json(line) {
            let is_kubectls = line.len() == 1 || line.contains("\"apiVersion\"");
            return if is_kubectls || !follows_a_row { Self::Json } else { Self::Unknown };
        }
        if rows::parse(line).is_some() {
            Self::Row
        } else if is_command(line) {
            Self::Command
        } else if line.is_empty() || line.starts_with(['#', '`']) || rows::is_heading(line) {
            Self::Filler
        } else if line
            .strip_prefix("Name:")
            .is_some_and(|name| name.starts_with(char::is_whitespace))
        {
            Self::Description
        } else if is_csv_heading(line) {
            Self::Csv
        } else if is_separator(line)
            || line.starts_with("apiVersion:")
            || (opens_yaml(line) && !follows_a_row)
        {
            Self::Yaml
        } else {
            Self::Unknown
        }
    }

    /// Whether an output of this form ends before this line, which is as indented as its first.
    pub fn ends_before(self, line: &str) -> bool {
        match self {
            Self::Json => {
                !line.starts_with(['{', '}', '[', ']', '"', ',', '/']) || is_command(line)
            }
            Self::Yaml if line.starts_with("- ") || line == "..." => false,
            Self::Yaml => {
                is_separator(line)
                    || line.starts_with(|first: char| first.is_uppercase() || first == '`')
                    || !matches!(
                        Self::opened_by(line, false),
                        Self::Yaml | Self::Filler | Self::Unknown
                    )
            }
            _ => is_command(line) || line.starts_with("```"),
        }
    }
}

pub fn is_separator(line: &str) -> bool {
    line.split(' ').next() == Some("---")
}

fn opens_json(line: &str) -> bool {
    let opens_a_list = |rest: &str| rest.is_empty() || rest.starts_with(['{', '[', ']', '"']);
    line.starts_with('{') || line.strip_prefix('[').is_some_and(|it| opens_a_list(it.trim_start()))
}

fn opens_yaml(line: &str) -> bool {
    let first_word = line.strip_prefix("- ").unwrap_or(line).split(' ').next();
    first_word.and_then(|word| word.strip_suffix(':')).is_some_and(|key| {
        key.starts_with(|first: char| first.is_ascii_lowercase())
            && key.chars().all(|character| character.is_ascii_alphanumeric())
            && key != "error"
    })
}

fn is_csv_heading(line: &str) -> bool {
    let has = |column| line.split(',').any(|it| it.trim_matches('"') == column);
    has("ObjectRef") && has("Verb")
}

fn is_command(line: &str) -> bool {
    let has_prompt = ["$ ", "% ", "❯ ", "➜ ", "kubectl "].iter().any(|it| line.starts_with(it));
    let calls_kubectl =
        ["$ kubectl ", "# kubectl ", "% kubectl ", "> kubectl "].iter().any(|it| line.contains(it));
    has_prompt || (calls_kubectl && !opens_json(line) && !line.starts_with('"'))
}

pub fn namespace_in(command: &str) -> Option<&str> {
    let mut words = command.split([' ', '=']).filter(|word| !word.is_empty());
    words.find(|word| matches!(*word, "-n" | "--namespace"))?;
    words.next().filter(|name| crate::command_line::name(name).is_ok())
}
