use super::*;

fn canonical(text: &Text) -> Result<String, JsonError> {
    Ok(String::from_utf8(Document::parse(text)?.root().canonical()?).unwrap())
}

#[test]
fn text_is_rewritten_as_javascript_would_write_it() {
    for (text, expected) in [
        (" { \"b\" : [ 1 , { } , [ ] ] ,\r\n\t\"a\" : null } ", r#"{"a":null,"b":[1,{},[]]}"#),
        (r#"{"a":0,"10":1,"9":2,"4294967295":3,"!":4}"#, r#"{"9":2,"10":1,"!":4,"4294967295":3,"a":0}"#),
        (r#"{"a":1e999,"\u0061":2}"#, r#"{"a":2}"#),
        (r#"{"a\u0000":1,"a":2,"abcdefgz":3,"abcdefga":4}"#, r#"{"a":2,"a\u0000":1,"abcdefga":4,"abcdefgz":3}"#),
        ("{\"\u{ff5e}\":0,\"\u{1f600}\":1}", "{\"\u{1f600}\":1,\"\u{ff5e}\":0}"),
        ("{\"e\u{301}\":\"e\u{301}\"}", "{\"e\u{301}\":\"\u{e9}\"}"),
        ("\"\\n\u{303}\"", "\"\\n\u{303}\""),
        (r#""\/\u0041\u000A\u001F\uD800e\u0301\ud83d\ude00""#, "\"/A\\n\\u001f\\ud800\u{e9}\u{1f600}\""),
        ("[-0,-0.0,1.50,1E3,1e21,0.000001,0.0000001]", "[0,0,1.5,1000,1e+21,0.000001,1e-7]"),
        ("[9007199254740993,0.30000000000000004,1e-999]", "[9007199254740992,0.30000000000000004,0]"),
    ] {
        assert_eq!(canonical(&text.into()).as_deref(), Ok(expected), "{text}");
    }
}

#[test]
fn of_many_duplicates_the_last_stays_however_it_is_spelled() {
    let keys = ["duplicate-a", "duplicate-b", r"duplicate-\u0061", r"duplicate-\u0062"];
    for count in (2..400).step_by(2) {
        let members: Vec<_> = (0..count).map(|at| format!(r#""{}":{at}"#, keys[at % 4])).collect();
        let expected = format!(r#"{{"duplicate-a":{},"duplicate-b":{}}}"#, count - 2, count - 1);
        assert_eq!(canonical(&format!("{{{}}}", members.join(",")).into()), Ok(expected));
    }
}

#[test]
fn what_json_parse_refuses_is_refused() {
    let containers = ["", " ", "[", "[1,]", "[,1]", "[1}", "{\"a\"}", "{\"a\":}", "{\"a\":1,}", "{a:1}", "1 1", "1\0"];
    let scalars = ["01", "-", "1.", ".5", "1e", "+1", "tru", "\"a", "\"\n\"", "\"\\x\"", "\"\\u12\"", "\u{feff}1"];
    for text in containers.into_iter().chain(scalars) {
        assert!(matches!(canonical(&text.into()), Err(JsonError::Syntax(_))), "{text:?}");
    }
}

#[test]
fn a_number_past_a_double_has_no_canonical_form() {
    assert_eq!(canonical(&"[-1e999]".into()), Err(JsonError::NotFinite));
}

#[test]
fn nesting_is_read_up_to_the_limit() {
    let nested = |depth| Text::from("[".repeat(depth) + &"]".repeat(depth));
    assert_eq!(canonical(&nested(MAX_DEPTH)).map(Text::from), Ok(nested(MAX_DEPTH)));
    assert_eq!(canonical(&nested(MAX_DEPTH + 1)), Err(JsonError::TooDeep));
    assert_eq!(Document::check_depth(&nested(MAX_DEPTH)), Ok(()));
    assert_eq!(Document::check_depth(&nested(MAX_DEPTH + 1)), Err(JsonError::TooDeep));
}

#[test]
fn a_javascript_string_comes_back_unchanged() {
    let awkward = [0x61, 0xE9, 0x20AC, 0xD83D, 0xDE00, 0xDE00, 0xD83D, 0xD83D];
    for padding in 0..40 {
        let units: Vec<u16> = std::iter::repeat_n(0x78, padding).chain(awkward).collect();
        let text = Text::from_utf16(&units);
        assert_eq!(text.to_utf16(), units);
        assert_eq!(text.to_utf8(), String::from_utf16_lossy(&units));
    }
}

#[test]
fn a_lone_surrogate_is_serialised_as_an_escape() {
    assert_eq!(serde_json::to_string(&Text::from_utf16(&[0x22, 0xD800])).unwrap(), r#""\"\ud800""#);
}

#[test]
fn the_canonical_text_of_each_vector_is_a_fixed_point_with_its_digest() {
    let vectors: Vec<serde_json::Value> =
        serde_json::from_str(include_str!("../../__test__/vectors/envelopes.json")).unwrap();
    assert_eq!(vectors.len(), 50);
    for vector in vectors {
        let field = |name: &str| Text::from(vector[name].as_str().unwrap());
        assert_eq!(canonical(&field("canonical")).map(Text::from), Ok(field("canonical")), "{}", vector["name"]);
        assert!(Digest::of(field("canonical").as_bytes()).matches(field("sha256").as_bytes()));
    }
}
