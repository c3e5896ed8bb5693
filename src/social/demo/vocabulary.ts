// Demo data. Every member, coffee and tasting made from these words is invented.

export const FIRST_NAMES = words(`Ana Beatriz Bruno Camila Carlos Clara Diego Elena Felipe Gabriela Hugo Inês
  João Júlia Lucía Marcos Mateo Nuria Paula Rafael Sofía Tomás Valentina Ximena`);

export const SURNAMES = words(`Álvarez Araújo Barros Castaño Costa Duarte Gómez Lima Mendes Muñoz Peña
  Ribeiro Rojas Simões Vargas`);

export const VARIETIES = words('Bourbon Castillo Catuaí Caturra Geisha Maragogipe Pacamara SL28 Typica');

export const FARMS = [
  { name: 'El Mirador', origin: 'Huila, Colombia' },
  { name: 'La Cañada', origin: 'Nariño, Colombia' },
  { name: 'Sítio São João', origin: 'Minas Gerais, Brasil' },
  { name: 'Fazenda Ipê', origin: 'Espírito Santo, Brasil' },
  { name: 'Los Volcanes', origin: 'Antigua, Guatemala' },
  { name: 'Río Claro', origin: 'Tarrazú, Costa Rica' },
  { name: 'Las Nubes', origin: 'Boquete, Panamá' },
  { name: 'Alto Marañón', origin: 'Cajamarca, Perú' },
];

export interface Language {
  readonly bios: readonly string[];
  readonly flavours: readonly string[];
  readonly openings: readonly ((first: string, second: string) => string)[];
  readonly verdicts: readonly string[];
  readonly hashtags: readonly string[];
  readonly comments: readonly string[];
}

export const LANGUAGES: readonly Language[] = [
  {
    bios: ['Barista los fines de semana.', 'Tuesto en casa, en lotes pequeños.', 'Filtro por la mañana.'],
    flavours: ['jazmín', 'panela', 'limón', 'cacao', 'melocotón', 'caramelo', 'frutos rojos', 'té negro'],
    openings: [
      (first, second) => `Notas de ${first} y ${second}.`,
      (first, second) => `Huele a ${first}; al enfriarse aparece ${second}.`,
      (first, second) => `Primero ${first}, con un final largo de ${second}.`,
    ],
    verdicts: ['Acidez brillante.', 'Cuerpo sedoso.', 'Mañana lo muelo más fino.', 'El mejor café del mes.'],
    hashtags: ['#café', '#cata', '#tuesteclaro', '#origenúnico'],
    comments: ['¿Qué molienda usaste?', 'Me lo apunto.', 'A mí me supo más dulce.', '¡Qué buena pinta!'],
  },
  {
    bios: ['Neta de cafeicultores.', 'Um coado antes de tudo.', 'Estudando para provar melhor.'],
    flavours: ['maracujá', 'rapadura', 'limão', 'chocolate', 'pêssego', 'açúcar mascavo', 'avelã', 'mel'],
    openings: [
      (first, second) => `Notas de ${first} e ${second}.`,
      (first, second) => `Aroma de ${first}; quando esfria, lembra ${second}.`,
      (first, second) => `Começa com ${first} e termina em ${second}.`,
    ],
    verdicts: ['Doçura alta.', 'Corpo cremoso.', 'Amanhã tento com água mais quente.', 'Café para repetir.'],
    hashtags: ['#café', '#coado', '#cafezinho', '#torraclara'],
    comments: ['Qual foi a proporção?', 'Quero provar!', 'Aqui ficou mais ácido.', 'Ótima descrição.'],
  },
  {
    bios: ['Weighs everything.', 'Here for the naturals.', 'One grinder too many.'],
    flavours: ['bergamot', 'brown sugar', 'blueberry', 'almond', 'apricot', 'honey', 'plum', 'cocoa'],
    openings: [
      (first, second) => `Clear ${first}, with ${second} behind it.`,
      (first, second) => `Smells of ${first}, and turns to ${second} as it cools.`,
    ],
    verdicts: ['Very clean.', 'A little thin.', 'Better after two weeks of rest.', 'Buying another bag.'],
    hashtags: ['#coffee', '#cupping', '#lightroast'],
    comments: ['How hot was the water?', 'Adding it to my list.', 'I got the same.', 'Try it iced.'],
  },
];

function words(text: string): string[] {
  return text.split(/\s+/);
}
