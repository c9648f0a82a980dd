const paths = {
  source: "M4 6c0-1.7 3.6-3 8-3s8 1.3 8 3-3.6 3-8 3-8-1.3-8-3v12c0 1.7 3.6 3 8 3s8-1.3 8-3V6M4 12c0 1.7 3.6 3 8 3s8-1.3 8-3",
  sink: "M3 9l9-5.5L21 9v11.5H3zM8 20.5V12h8v8.5M8 16.2h8",
  pause: "M6.5 5h3v14h-3zM14.5 5h3v14h-3z",
  resume: "M8 5.5v13l10.5-6.5z",
  restart: "M19.5 12a7.5 7.5 0 1 1-2.5-5.6L19.5 9M19.5 4v5h-5",
  edit: "M4 20l1-4.5L16 4.5l3.5 3.5-11 11zM13.5 7l3.5 3.5",
  plus: "M12 5v14M5 12h14",
  search: "M10.5 17a6.5 6.5 0 1 0 0-13 6.5 6.5 0 0 0 0 13M15.5 15.5 20 20",
  check: "M5.5 12.5l4.5 4.5 8.5-9.5",
  alert: "M12 4 2.5 20h19zM12 10v4.5M12 17.3v.2",
  unknown: "M8.5 9a3.5 3.5 0 1 1 5.3 3c-1.2.7-1.8 1.3-1.8 2.7M12 18.5v.2",
  info: "M12 21a9 9 0 1 0 0-18 9 9 0 0 0 0 18M12 11.5V16M12 8v.2",
  close: "M6.5 6.5l11 11M17.5 6.5l-11 11",
};

export type IconName = keyof typeof paths;

export const Icon = ({ name }: { name: IconName }) => (
  <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
    <path d={paths[name]} />
  </svg>
);
