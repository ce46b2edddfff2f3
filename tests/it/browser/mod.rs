//! The report's page in headless Chromium and Firefox, used as a person would use it.

mod agreement;
mod digging;
mod driver;
mod first_use;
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
    first_use::the_heading_is_the_worst_root_cause,
    first_use::zooming_out_of_an_incident_stays_out,
    first_use::zooming_in_on_far_apart_logs_ends_at_one_server,
    first_use::a_servers_lane_leads_only_to_its_own,
    first_use::a_server_that_was_down_keeps_its_outage,
    first_use::a_button_shows_as_many_requests_as_it_says,
    first_use::chosen_requests_come_into_view,
    first_use::an_id_is_found_however_it_is_pasted,
    first_use::a_whole_row_opens_and_a_client_in_an_incident_filters,
    first_use::a_selection_that_ends_outside_leaves_the_request_open,
    first_use::j_goes_on_from_the_page_that_is_shown,
    first_use::a_bar_that_goes_on_has_no_failure_mark,
    first_use::a_typed_time_is_on_the_logs_clock_or_in_its_own_zone,
    first_use::a_phone_has_room_for_the_timeline,
    first_use::every_table_counts_the_same_requests_in_the_same_words,
    viewers::log_text_stays_text,
    viewers::hidden_narrow_and_scriptless_frames_can_be_read,
    viewers::axe_finds_no_fault,
];
