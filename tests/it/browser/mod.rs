//! The report's page in headless Chromium and Firefox, used as a person would use it.

mod agreement;
mod digging;
mod driver;
mod page;
mod viewers;

use driver::Engine;

/// Runs each function once in each browser.
macro_rules! in_both_browsers {
    ($($module:ident::$test:ident,)*) => {
        in_both_browsers!(chromium, Chromium: $($module::$test,)*);
        in_both_browsers!(firefox, Firefox: $($module::$test,)*);
    };
    ($name:ident, $engine:ident: $($module:ident::$test:ident,)*) => {
        mod $name {
            $(
                #[test]
                #[ignore = "needs a browser"]
                fn $test() {
                    super::$module::$test(super::Engine::$engine);
                }
            )*
        }
    };
}

in_both_browsers![
    agreement::an_old_log_agrees_with_the_json,
    agreement::several_servers_agree_with_the_json,
    agreement::a_capped_log_agrees_with_the_json,
    agreement::a_report_with_no_request_has_a_page,
    agreement::a_report_with_nothing_to_show_says_what_it_could_not_see,
    agreement::a_filtered_report_names_its_flags,
    digging::names_filter_and_the_address_keeps_them,
    digging::the_timeline_zooms_and_opens_requests,
    digging::far_apart_logs_share_an_axis_without_streams,
    digging::a_pasted_id_opens_its_request_or_says_why_not,
    digging::a_waterfall_says_what_search_says,
    viewers::log_text_stays_text,
    viewers::hidden_narrow_and_scriptless_frames_can_be_read,
    viewers::axe_finds_no_fault,
];
