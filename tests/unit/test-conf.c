/* What the conf file does that libpam cannot be asked about: its errors, and where lines came from.
 */
#include "tests/unit/unit.h"

#include "core/host/conf.h"

static void syntax_errors_name_the_line_and_the_mend(sky_call *call)
{
    static const char *const cases[][2] = {
        {"\nselct required a", "c:2: unknown facility 'selct' (did you mean 'select'?)"},
        {"select requierd a", "c:1: unknown control 'requierd' (did you mean 'required'?)"},
        {"select required", "c:1: this line is too short"},
        {"select [success=ok a", "c:1: a '[' is not closed"},
        {"select [sucess=ok] a", "c:1: unknown status 'sucess' (did you mean 'success'?)"},
        {"select [success=dye] a", "c:1: unknown action 'dye' (did you mean 'die'?)"},
        {"select [success=0] a", "c:1: unknown action '0'"},
        {"select [success=99999999999] a", "c:1: unknown action '99999999999'"},
        {"select [success=ok quota] a", "c:1: 'quota' has no action"},
        {"select required ../a", "c:1: '../a' is neither a module's name nor an absolute path"},
        {"#\nselect \\\n\n  nonsense a", "c:2: unknown control 'nonsense'"},
        {"select include nowhere", "c:1: cannot read ./nowhere"},
        {"select include c", "c:1: files are included more than 16 deep"},
        {"select substack other", "other:2: unknown facility 'bad'"},
        {"select required a\n\xE9", "c:2: this line is not UTF-8"},
    };
    unit_file(call, "other", "select required a\nbad required a\n");
    for (size_t index = 0; index < SKY_COUNT(cases); index++) {
        struct conf conf;
        unit_file(call, "c", cases[index][0]);
        ASSERT_STATUS(call, conf_read(call, "c", &conf), SKY_INVALID);
        ASSERT_CONTAINS(sky_reason(call), cases[index][1]);
    }
}

static void a_missing_file_says_what_it_is_for(sky_call *call)
{
    struct conf conf;
    ASSERT_STATUS(call, conf_read(call, "absent", &conf), SKY_INVALID);
    ASSERT_CONTAINS(sky_reason(call), "SKY_LAUNCH_CONF");
}

static void lines_keep_their_origin_through_includes_and_windows_editors(sky_call *call)
{
    unit_file(call, "etc/more", "admit required b\nselect optional c.so [x y] z=1\n");
    unit_file(call, "etc/c", "\xEF\xBB\xBF-select \\\r\n required a\r\n@include more\r\n");
    struct conf conf;
    ASSERT_SUCCESS(call, conf_read(call, "etc/c", &conf));

    sky_buffer lines = sky_buffer_new(call);
    for (const struct conf_line *line = conf.module_lines; line; line = line->next_in_file) {
        sky_buffer_format(&lines, "%s %d %s %s %s; ", line->origin, line->quiet,
                          facility_names[line->facility], line->module,
                          sky_json_dump(call, line->arguments, false));
    }
    ASSERT_TEXT(lines.data, "etc/c:1 1 select a []; etc/more:1 0 admit b []; "
                            "etc/more:2 0 select c [\"x y\",\"z=1\"]; ");
}

const unit_test unit_tests[] = {
    UNIT_TEST(syntax_errors_name_the_line_and_the_mend),
    UNIT_TEST(a_missing_file_says_what_it_is_for),
    UNIT_TEST(lines_keep_their_origin_through_includes_and_windows_editors),
    {0},
};
