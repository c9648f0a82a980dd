package javatime

import (
	"fmt"
	"strings"
	"time"

	"golang.org/x/text/language"
)

// jodaNames holds one language's names, each list joined by a bar.
type jodaNames struct {
	shortMonths, months, shortDays, days, halfDays, eras string
}

func jodaNameField(letter byte, count int, locale string) (jodaField, error) {
	names, err := jodaNamesOf(strings.ToLower(locale))
	if err != nil {
		return nil, err
	}
	var short, long string
	var index func(time.Time) int
	switch letter {
	case 'M':
		short, long = names.shortMonths, names.months
		index = func(t time.Time) int { return int(t.Month()) - 1 }
	case 'E':
		short, long = names.shortDays, names.days
		index = func(t time.Time) int { return jodaWeekday(t) - 1 }
	case 'a':
		short, long = names.halfDays, names.halfDays
		index = func(t time.Time) int { return t.Hour() / 12 }
	default:
		short, long = names.eras, names.eras
		index = func(t time.Time) int { return min(max(t.Year(), 0), 1) }
	}
	if count < 4 {
		long = short
	}
	list := strings.Split(long, "|")
	return func(dst []byte, t time.Time) []byte { return append(dst, list[index(t)]...) }, nil
}

// jodaNamesOf gives Java 17's names. Text that is no language, such as en-US,
// gets those of Java's root locale.
func jodaNamesOf(locale string) (jodaNames, error) {
	switch locale {
	case "de":
		return jodaNames{
			shortMonths: "Jan.|Feb.|März|Apr.|Mai|Juni|Juli|Aug.|Sept.|Okt.|Nov.|Dez.",
			months:      "Januar|Februar|März|April|Mai|Juni|Juli|August|September|Oktober|November|Dezember",
			shortDays:   "Mo.|Di.|Mi.|Do.|Fr.|Sa.|So.",
			days:        "Montag|Dienstag|Mittwoch|Donnerstag|Freitag|Samstag|Sonntag",
			halfDays:    "AM|PM",
			eras:        "v. Chr.|n. Chr.",
		}, nil
	case "en":
		return jodaNames{
			shortMonths: "Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec",
			months:      "January|February|March|April|May|June|July|August|September|October|November|December",
			shortDays:   "Mon|Tue|Wed|Thu|Fri|Sat|Sun",
			days:        "Monday|Tuesday|Wednesday|Thursday|Friday|Saturday|Sunday",
			halfDays:    "AM|PM",
			eras:        "BC|AD",
		}, nil
	case "es":
		return jodaNames{
			shortMonths: "ene|feb|mar|abr|may|jun|jul|ago|sept|oct|nov|dic",
			months:      "enero|febrero|marzo|abril|mayo|junio|julio|agosto|septiembre|octubre|noviembre|diciembre",
			shortDays:   "lun|mar|mié|jue|vie|sáb|dom",
			days:        "lunes|martes|miércoles|jueves|viernes|sábado|domingo",
			halfDays:    "a. m.|p. m.",
			eras:        "a. C.|d. C.",
		}, nil
	case "fr":
		return jodaNames{
			shortMonths: "janv.|févr.|mars|avr.|mai|juin|juil.|août|sept.|oct.|nov.|déc.",
			months:      "janvier|février|mars|avril|mai|juin|juillet|août|septembre|octobre|novembre|décembre",
			shortDays:   "lun.|mar.|mer.|jeu.|ven.|sam.|dim.",
			days:        "lundi|mardi|mercredi|jeudi|vendredi|samedi|dimanche",
			halfDays:    "AM|PM",
			eras:        "av. J.-C.|ap. J.-C.",
		}, nil
	case "ja":
		return jodaNames{
			shortMonths: "1月|2月|3月|4月|5月|6月|7月|8月|9月|10月|11月|12月",
			months:      "1月|2月|3月|4月|5月|6月|7月|8月|9月|10月|11月|12月",
			shortDays:   "月|火|水|木|金|土|日",
			days:        "月曜日|火曜日|水曜日|木曜日|金曜日|土曜日|日曜日",
			halfDays:    "午前|午後",
			eras:        "紀元前|西暦",
		}, nil
	case "ko":
		return jodaNames{
			shortMonths: "1월|2월|3월|4월|5월|6월|7월|8월|9월|10월|11월|12월",
			months:      "1월|2월|3월|4월|5월|6월|7월|8월|9월|10월|11월|12월",
			shortDays:   "월|화|수|목|금|토|일",
			days:        "월요일|화요일|수요일|목요일|금요일|토요일|일요일",
			halfDays:    "오전|오후",
			eras:        "BC|AD",
		}, nil
	case "zh":
		return jodaNames{
			shortMonths: "1月|2月|3月|4月|5月|6月|7月|8月|9月|10月|11月|12月",
			months:      "一月|二月|三月|四月|五月|六月|七月|八月|九月|十月|十一月|十二月",
			shortDays:   "周一|周二|周三|周四|周五|周六|周日",
			days:        "星期一|星期二|星期三|星期四|星期五|星期六|星期日",
			halfDays:    "上午|下午",
			eras:        "公元前|公元",
		}, nil
	}
	if _, err := language.ParseBase(locale); err == nil {
		return jodaNames{}, fmt.Errorf("names (MMM, E, a, G) are not available for the locale %q; "+
			"use numbers, or one of de, en, es, fr, ja, ko and zh", locale)
	}
	return jodaNames{
		shortMonths: "Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec",
		months:      "Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec",
		shortDays:   "Mon|Tue|Wed|Thu|Fri|Sat|Sun",
		days:        "Mon|Tue|Wed|Thu|Fri|Sat|Sun",
		halfDays:    "AM|PM",
		eras:        "BCE|CE",
	}, nil
}
