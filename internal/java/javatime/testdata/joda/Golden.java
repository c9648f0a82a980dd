import java.io.PrintWriter;
import java.util.Locale;
import java.util.concurrent.Callable;
import org.joda.time.DateTime;
import org.joda.time.DateTimeZone;
import org.joda.time.format.DateTimeFormat;
import org.joda.time.format.ISODateTimeFormat;

/**
 * Writes Joda-Time's answers to the .tsv files here. In this folder, on Java 17:
 * java -cp joda-time-2.14.0.jar Golden.java
 */
public class Golden {
  static final long HOUR = 3_600_000;
  static PrintWriter out;

  public static void main(String[] args) throws Exception {
    write("patterns.tsv", Golden::patterns);
    write("zones.tsv", Golden::zones);
    write("transitions.tsv", Golden::transitions);
    write("iso.tsv", Golden::iso);
  }

  static void write(String file, Runnable rows) throws Exception {
    out = new PrintWriter(file, "UTF-8");
    rows.run();
    out.close();
  }

  static void row(Callable<Object> answer, Object... inputs) {
    for (Object input : inputs) out.print(input + "\t");
    try {
      out.println(answer.call());
    } catch (Exception e) {
      out.println("refused");
    }
  }

  static void print(String pattern, String locale, String zone, long instant) {
    row(() -> DateTimeFormat.forPattern(pattern).withLocale(new Locale(locale))
        .withZone(DateTimeZone.forID(zone)).print(instant), pattern, locale, zone, instant);
  }

  static void patterns() {
    long[] instants = {0, 1700000000000L, 1609459200007L, 1735560000120L, -1, -62200000000000L, 1700000000000000L};
    for (char letter : "GCYxweEyDMdaKhHkmsSZ".toCharArray()) {
      String pattern = "" + letter;
      for (int count = 2; count <= 5; count++) pattern += " " + ("" + letter).repeat(count);
      for (long instant : instants) print(pattern, "en", "UTC", instant);
    }
    for (String pattern : new String[] {"'dt'=YYYY-MM-dd/'hour'=HH", "dt=YYYY", "''", "'o''clock'H", "H''m", "'open H",
        "H'", "'''H'''", "YYYY年MM月", "YYYYMMddHH/", "T", "u", "[YYYY]{#}", "HH Z ZZ ZZZ"}) {
      for (String zone : new String[] {"Asia/Shanghai", "America/St_Johns", "-03:30"}) print(pattern, "zh-CN", zone, instants[1]);
    }
    for (String locale : "en EN zh ja ko de fr es zh-CN zh_CN en-US US".split(" ")) {
      for (int i = 0; i < 12; i++) {
        print("MMM MMMM E EEEE a G", locale, "UTC", 1704067200000L + i * (31 * 24 + 1) * HOUR + i / 6 * 12 * HOUR);
      }
      print("G", locale, "UTC", instants[5]);
    }
  }

  static void zones() {
    for (String id : ("UTC utc GMT UT Z z Etc/GMT+8 Asia/Shanghai asia/shanghai PRC EST CST Local +08:00 +08 +8 +0800 "
        + "-03:30 +00:00 +23:59 +24:00 +08:60 +08:00:30 +08: GMT+8 GMT+08:00 UTC+08:00 UTC-05 UT+01 UTC+0 GMT+0 UTCZ 08:00 "
        + "../UTC America/New_York").split(" ")) {
      row(() -> DateTimeZone.forID(id).getOffset(1700000000000L), id);
    }
  }

  /** The hour's bucket, the day's bucket and the day's start, around each change of offset. */
  static void transitions() {
    for (String id : ("America/New_York Europe/Berlin Europe/London America/Sao_Paulo America/Havana Atlantic/Azores "
        + "Australia/Lord_Howe Asia/Tehran").split(" ")) {
      DateTimeZone zone = DateTimeZone.forID(id);
      long spring = zone.nextTransition(1483228800000L);
      for (long change : new long[] {spring, zone.nextTransition(spring)}) {
        for (long shift : new long[] {-HOUR - 1, -HOUR, -1, 0, HOUR / 2, HOUR, 2 * HOUR, 12 * HOUR}) {
          long instant = change + shift;
          long local = zone.convertUTCToLocal(instant);
          row(() -> zone.convertLocalToUTC(local - local % HOUR, false) + " "
              + zone.convertLocalToUTC(local - local % (24 * HOUR), false) + " "
              + new DateTime(instant, zone).withTimeAtStartOfDay().getMillis(), id, instant);
        }
      }
    }
  }

  static void iso() {
    DateTimeZone.setDefault(DateTimeZone.forID("Europe/Berlin"));
    String dates = "2023-11-15|2023-1-5|2023-11|2023|23-11-15|+2023-11-15|-0005-01-01|12023-11-15|2023-319|2023-366|2024-366"
        + "|2023-W46-3|2023-w46|2023-W53|2020-W53-7|2023-W46-8|2023-02-29|2024-02-29|2023-13-01|2023-00-01|2023-11-|2023-|"
        + "|2023/11/15|0000-00-00|2023-11-155|2023-3191|999999999-01-01|+-2023|2023-11-15 06:13:20|2023-11-15Z|x"
        + "|2023-03-26T02:30|2023-10-29T02:30|2023-10-29T03:00|20231115T061320Z|T06:13Z|T06:13|T|TZ";
    String times = "|06|6|06:13|6:3:2|06:13:20|06:13:20.1|06:13:20,123|06:13:20.123987654|06:13:20.|06.5|06:13.25|06.123456789"
        + "|24:00|06:60|06:13:60|06:|061320|06:13:20:1|06:13:20.1234567890123456789|.5";
    String offsets = "Z|z|+08|+0800|+08:00|-03:30|+8|+08:0|+080|+24:00|+08:00:30|+080030|+08:00:30.5|+080030500|+08:0030"
        + "|+0800:30|+08:| Z|Z |ZZ|UTC|+|Z[UTC]";
    for (String date : dates.split("\\|")) parse(date);
    for (String time : times.split("\\|")) {
      parse("2023-11-15T" + time);
      parse("2023-11-15t" + time + "+08:00");
    }
    for (String offset : offsets.split("\\|")) parse("2023-11-15T06:13:20" + offset);
  }

  static void parse(String text) {
    row(() -> ISODateTimeFormat.dateTimeParser().parseMillis(text), text);
  }
}
