// Which decimal mark each locale and currency is written with. The lists are fixed, unlike those of Intl, so that a
// model's rows do not depend on the version of Node.js.

export interface Convention {
  /** Each with any script or region after it, unless an earlier convention lists that. */
  readonly locales: string;
  readonly currencies: string;
}

/** Both marks are in everyday use, so only the text can tell. */
export const eitherMark: Convention = {
  locales:
    'ar de-CH de-LI en-150 en-AT en-BE en-CH en-CZ en-DE en-DK en-ES en-FI en-FR en-HU en-ID en-IT en-NL en-NO en-PL en-PT en-RO en-SE en-SI en-SK en-ZA es-CU fr-CH it-CH ms-BN ms-ID',
  currencies: 'BND CAD CDF CHF CUP DJF DZD EUR GNF HTG IRR KHR KMF LBP LYD MAD MGA MOP MRU PEN RWF TND XAF XOF XPF ZAR',
};

export const decimalPoint: Convention = {
  locales:
    'am bn cy en es-419 es-BR es-BZ es-DO es-GT es-HN es-MX es-NI es-PA es-PE es-PR es-SV es-US fil ga gu ha he hi ja kn ko ml mn mr ms mt my ne pa si so sw ta te th tl ur yo zh zu',
  currencies:
    'AED AUD BBD BDT BHD BMD BSD BTN BWP BZD CNY DOP EGP ETB FJD GBP GHS GMD GTQ GYD HKD HNL ILS INR IQD JMD JOD JPY KES KRW KWD KYD LKR MMK MNT MUR MVR MWK MXN MYR NAD NGN NIO NPR NZD OMR PAB PGK PHP PKR QAR SAR SCR SDG SGD SOS THB TTD TWD TZS UGX USD XCD YER ZMW',
};

export const decimalComma: Convention = {
  locales:
    'af az be bg bs ca cs da de el es et eu fi fo fr gl hr hu hy id is it ka kk ky lb lo lt lv mk nb nl nn no pl pt ro ru sk sl sq sr sv tg tk tr uk uz vi',
  currencies:
    'ALL AMD AOA ARS AZN BAM BGN BOB BRL BYN CLP COP CRC CVE CZK DKK GEL HUF IDR ISK KGS KZT LAK MDL MKD MZN NOK PLN PYG RON RSD RUB SEK SRD TJS TMT TRY UAH UYU UZS VES VND',
};

/**
 * What may stand beside an amount, as well as the currencies' codes. Anything else is refused, since it may change the
 * value, as "k", "L", "Mio", "%", "¢" and "CR" do.
 */
export const symbols: readonly string[] = [
  '(?:US|S|SG|AU?|CA?|HK|NZ|NT|RD?|MX|Mex|AR|CL|COL|TT|J|N)?\\$',
  '[£¥₠-₿฿៛֏؋৳＄￥￡￦元円원đ]',
  '(?:CN|JP)¥|E£|GH₵|RMB?|R|TL|KM|Q|VNĐ',
  '(?:Rp|RP|Rs|Tk|[KUT][Ss]h|S?Fr|[Kk]r|Kč|Ft|zł|lei|Bs|Gs|S/|руб|грн|лв|дин)\\.?',
];
