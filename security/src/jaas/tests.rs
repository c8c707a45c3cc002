use super::*;

fn read(text: &str) -> Result<Jaas, String> {
    Jaas::read(Mechanism::Plain, &Settings::of(&[(SETTING, text)]), None, &[]).map_err(|it| it.to_string())
}

#[test]
fn values_are_bare_or_quoted_and_comments_are_skipped() {
    let text =
        format!(r#"{PLAIN} REQUIRED /* two */ user_a=x-1 user_b = "s;e\"c //r\\et" "user_c@d"='é'; // end"#);

    let jaas = read(&text).unwrap();

    let users: Vec<_> = jaas.prefixed("user_").collect();
    assert_eq!(users, [("a", "x-1"), ("b", r#"s;e"c //r\et"#), ("c@d", "é")]);
}

#[test]
fn a_mistake_is_placed_without_quoting_a_secret() {
    for (options, lack) in [
        (r#"password="hunter2""#, "the ; that ends a login module at its line 1, column 84"),
        (r#"password="hunter2;"#, "a closing quote at its line 1, column 75"),
        (r#"password=my hunter2;"#, "the sign = at its line 1, column 85"),
    ] {
        let error = read(&format!("{PLAIN} required {options}")).err().unwrap();

        assert!(error.ends_with(lack) && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn a_module_that_is_not_kafkas_own_is_refused() {
    let error = read("com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true;").err().unwrap();

    assert!(error.contains("cannot run the login module \"com.sun.security.auth.module.Krb5"), "{error}");
}

#[test]
fn each_mechanism_takes_the_credentials_of_its_own_module() {
    let text = format!(
        "KafkaServer {{\n {SCRAM} required username=s user_x=y;\n {PLAIN} required username=p;\n}};\n\
         Client {{ org.example.Other required; }};"
    );
    let of = |mechanism| {
        let modules = syntax::sections(&text).unwrap().remove("KafkaServer").unwrap();
        Jaas::of(mechanism, modules, String::new()).unwrap()
    };

    assert_eq!(of(Mechanism::ALL[1]).get("username"), Some("s"));
    assert_eq!(of(Mechanism::Plain).get("username"), Some("p"));
    assert_eq!(of(Mechanism::Plain).get("user_x"), None);
}

#[test]
fn no_beginning_of_a_file_panics() {
    let text = format!("/* é */ A {{ {PLAIN} required a=\"é\\é\" b='c'; }}; // é");

    let accepted =
        text.char_indices().filter(|&(end, _)| syntax::sections(&text[..end]).is_ok_and(|it| it.len() == 1));

    assert_eq!(accepted.count(), 4);
}

#[test]
fn the_file_is_the_last_that_the_java_options_name() {
    let options =
        "-Xmx1g -Djava.security.auth.login.config=/a -Djava.security.auth.login.config==/b.conf -Dx=y";

    assert_eq!(Jaas::file_in(options), Some(Path::new("/b.conf")));
    assert_eq!(Jaas::file_in("-Xmx1g"), None);
}
